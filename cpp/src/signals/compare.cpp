// The fit near one map: its quality, its uncertainty, and a step below the search's grid.
#include <Eigen/Cholesky>

#include "image/product.hpp"
#include "signals/cubic.hpp"
#include "signals/fit.hpp"

namespace congeal::signals {
namespace {

constexpr int kMostUnknowns = kMostSegments + 3;
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostUnknowns, 1>;
using Square =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMostUnknowns, kMostUnknowns>;

/// The Gauss-Newton system of the knots' moves, and last of the gain. Only its lower triangle
/// counts.
struct System {
  Square hessian;
  Vector gradient;
};

void add_prior(System& system, const TimeMap& map, double spread) {
  const double stiffness = 1 / (spread * spread * map.knots());
  for (int k = 0; k < map.knots(); ++k) {
    system.hessian(k, k) += stiffness;
    system.gradient[k] -= stiffness * (map.to[k] - map.from[k]);
    if (k == 0) continue;
    const double rise = map.to[k] - map.to[k - 1], pull = 1 / (kUsualStretch * rise);
    const double strain = std::log(rise / (map.from[k] - map.from[k - 1])) / kUsualStretch;
    system.hessian(k, k) += pull * pull, system.hessian(k - 1, k - 1) += pull * pull;
    system.hessian(k, k - 1) -= pull * pull;
    system.gradient[k] -= pull * strain, system.gradient[k - 1] += pull * strain;
  }
}

/// The window of the trial, and the model and its slope where the map puts it, in whole blocks of
/// rows. Only those that are `seen` count.
struct Samples {
  Sheet trial, model, slope;
  Eigen::VectorXf seen;
};

Samples gather(const Problem& p, const TimeMap& map) {
  const int rows = p.window.size(), channels = int(p.trial.cols()), padded = whole_blocks(rows);
  const auto none = Sheet::Zero(padded, channels);
  Samples s{none, none, none, Eigen::VectorXf::Zero(padded)};
  kernels::signals().add_known(traces(p.trial, p.window.first, rows), 1, traces(s.trial, 0, rows));
  const double start = p.model.seen.first + 1, end = p.model.seen.last - 2;
  for (int r = 0, run; r < rows; r += run) {
    const double place = map(p.window.first + r);
    run = 1;
    if (place < start || place >= end) continue;
    const Cubic<float> cubic(float(place - int(place)));
    const auto slope = cubic.slope();
    if (map.knots() == 1) {  // All weigh alike.
      run = std::min(rows - r, int(end) - int(place));
      const auto from = traces(p.model.values, int(place), run);
      kernels::signals().interpolate(from, cubic.value, traces(s.model, r, run));
      kernels::signals().interpolate(from, slope, traces(s.slope, r, run));
    } else {
      for (int c = 0; c < channels; ++c) {
        const float* from = &p.model.values(int(place), c);
        s.model(r, c) = blend(cubic.value, from), s.slope(r, c) = blend(slope, from);
      }
    }
    for (int k = r; k < r + run; ++k) s.seen[k] = known(p.trial, p.window.first + k);
  }
  return s;
}

}  // namespace

Agreement compare(const Problem& p, const TimeMap& map, bool scale) {
  const int knots = map.knots(), channels = int(p.trial.cols());
  const Samples s = gather(p, map);
  const int rows = int(s.seen.size());
  const float count = std::max(s.seen.sum(), 1.f);
  using Totals = Eigen::ArrayXd;
  Agreement found{Totals(channels),
                  Totals(channels),
                  Totals(channels),
                  Eigen::RowVectorXf(channels),
                  0,
                  0,
                  0,
                  map};
  Eigen::MatrixX3f by_row = Eigen::MatrixX3f::Zero(rows, 3);
  auto steep = by_row.col(0), pull = by_row.col(1), lean = by_row.col(2);
  kernels::signals().sum_overlay(
      {s.trial.data(), s.model.data(), s.slope.data(), s.seen.data(), rows, channels},
      {found.trial.data(), found.product.data(), found.model.data(), found.offsets.data(),
       steep.data(), pull.data(), lean.data()});

  // One spare knot saves a shift any special case.
  const int gain = knots + 1;
  System system{Square::Zero(gain + 1, gain + 1), Vector::Zero(gain + 1)};
  Square& h = system.hessian;
  Eigen::MatrixXf basis = Eigen::MatrixXf::Zero(rows, gain);
  for (int k = 0, r = 0; r < rows; ++k) {  // A segment's rows pull on its two knots.
    const double length = knots > 1 ? map.from[k + 1] - map.from[k] : INFINITY;
    const double end = k + 2 < knots ? map.from[k + 1] : INFINITY;
    Eigen::Matrix2d square = Eigen::Matrix2d::Zero();
    Eigen::Vector2d pulls(0, 0), leans(0, 0);
    for (; r < rows && p.window.first + r < end; ++r) {
      if (s.seen[r] == 0) continue;
      const double along = (p.window.first + r - map.from[k]) / length;
      const Eigen::Vector2d share(1 - along, along);
      basis(r, k) = float(share[0]), basis(r, k + 1) = float(share[1]);
      square.noalias() += share * (share * steep[r]).transpose();
      pulls += share * pull[r], leans += share * lean[r];
    }
    h.block<2, 2>(k, k) += square;
    system.gradient.segment<2>(k) += pulls;
    if (scale) h.row(gain).segment<2>(k) += leans;
  }
  Vector shares = Vector::Zero(gain + 1), sums(knots);
  for (int c = 0; c < channels; ++c) {  // Each channel's offset is free.
    for (int k = 0; k < knots; ++k) {
      sums[k] = basis.col(k).dot(s.slope.col(c));
      for (int j = 0; j <= k; ++j) h(k, j) -= sums[k] * sums[j] / count;
    }
  }
  system.hessian(gain, gain) = found.model.sum();
  system.gradient[gain] = found.product.sum() - found.model.sum();
  system.hessian /= p.noise, system.gradient /= p.noise;
  for (int k = 0; k < knots; ++k) found.information += 2 * h.row(k).head(k).sum() + h(k, k);
  system.hessian(knots, knots) += 1, system.hessian(gain, gain) += 1;
  add_prior(system, map, p.spread);

  const Eigen::LLT<Square> factors(system.hessian);
  const Vector step = factors.solve(system.gradient);
  // Equal, if the model is flat.
  for (int k = 0; k < knots; ++k) shares[k] = std::max(1e-30f, basis.col(k).dot(steep));
  shares /= shares.sum();
  found.deviation = std::sqrt(shares.dot(factors.solve(shares)));
  for (int k = 0; k < knots; ++k) {
    found.move += shares[k] * (map.to[k] - map.from[k]);
    found.next.to[k] += std::clamp(step[k], -1.0, 1.0);  // The model is straight for about a row.
  }
  found.next.confine(p.reach);
  return found;
}

}  // namespace congeal::signals
