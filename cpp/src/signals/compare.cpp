// The fit near one map: its quality, its uncertainty, and a step below the search's grid.
#include <Eigen/Cholesky>

#include "signals/cubic.hpp"
#include "signals/fit.hpp"

namespace congeal::signals {
namespace {

constexpr int kMostUnknowns = kMostSegments + 3;
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostUnknowns, 1>;
using Square =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMostUnknowns, kMostUnknowns>;

/// The Gauss-Newton system of the knots' moves, and last of the gain.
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

/// Columns of whole vectors spare short sums their ragged ends.
constexpr int kPacket = 4;

/// The window of the trial, and the model and its slope where the map puts it. All are 0 in the
/// rows that are not `seen`.
struct Samples {
  Eigen::ArrayXXf trial, model, slope;
  Eigen::ArrayXf seen;
};

Samples gather(const Problem& p, const TimeMap& map) {
  const int rows = p.window.size(), channels = int(p.trial.cols());
  const int padded = (rows + kPacket - 1) / kPacket * kPacket;
  const auto none = Eigen::ArrayXXf::Zero(padded, channels);
  Samples s{none, none, none, Eigen::ArrayXf::Zero(padded)};
  for (int c = 0; c < channels; ++c) {
    const float* from = &p.trial(p.window.first, c);
    std::transform(from, from + rows, &s.trial(0, c), or_zero);
  }
  const double start = p.model.seen.first + 1, end = p.model.seen.last - 2;
  for (int r = 0, run; r < rows; r += run) {
    const double place = map(p.window.first + r);
    run = 1;
    if (place < start || place >= end) continue;
    if (map.knots() == 1) run = std::min(rows - r, int(end) - int(place));  // All weigh alike.
    const Cubic<float> cubic(float(place - int(place)));
    for (int k = r; k < r + run; ++k) s.seen[k] = known(p.trial, p.window.first + k);
    for (int c = 0; c < channels; ++c) {
      const float* from = &p.model.values(int(place), c);
      float *model = &s.model(r, c), *slope = &s.slope(r, c);
      cubic.along(from, run, model);
      for (int k = 0; k < run; ++k) slope[k] = cubic.slope(from + k);
    }
  }
  return s;
}

}  // namespace

Agreement compare(const Problem& p, const TimeMap& map, bool scale) {
  const int knots = map.knots(), channels = int(p.trial.cols());
  Samples s = gather(p, map);
  const int rows = int(s.seen.size());
  const float count = std::max(s.seen.sum(), 1.f);
  const Eigen::ArrayXd none = Eigen::ArrayXd::Zero(channels);
  Agreement found{none, none, none, Eigen::RowVectorXf(channels), 0, 0, 0, map};
  // For each row, the slope's products with itself, with the misfit and with the model.
  Eigen::ArrayXf steep = Eigen::ArrayXf::Zero(rows), pull = steep, lean = steep;
  for (int c = 0; c < channels; ++c) {
    auto x = s.trial.col(c), m = s.model.col(c), slope = s.slope.col(c);
    const float x_mean = (x * s.seen).sum() / count, m_mean = (m * s.seen).sum() / count;
    x = (x - x_mean) * s.seen, m = (m - m_mean) * s.seen, slope *= s.seen;
    found.offsets[c] = x_mean - m_mean;
    found.trial[c] = (x * x).sum(), found.product[c] = (x * m).sum(),
    found.model[c] = (m * m).sum();
    steep += slope * slope, pull += slope * (x - m), lean += slope * m;
  }

  // One spare knot saves a shift any special case.
  const int gain = knots + 1;
  System system{Square::Zero(gain + 1, gain + 1), Vector::Zero(gain + 1)};
  Square& h = system.hessian;
  Eigen::MatrixXf basis = Eigen::MatrixXf::Zero(rows, gain);
  for (int r = 0, k = 0; r < rows; ++r) {
    const int time = p.window.first + r;
    while (k + 2 < knots && time >= map.from[k + 1]) ++k;
    const double b = knots > 1 ? (time - map.from[k]) / (map.from[k + 1] - map.from[k]) : 0,
                 a = 1 - b;
    basis(r, k) = float(a), basis(r, k + 1) = float(b);
    h(k, k) += a * a * steep[r], h(k + 1, k) += a * b * steep[r],
        h(k + 1, k + 1) += b * b * steep[r];
    system.gradient[k] += a * pull[r], system.gradient[k + 1] += b * pull[r];
    if (scale) h(gain, k) += a * lean[r], h(gain, k + 1) += b * lean[r];
  }
  Vector shares = Vector::Zero(gain + 1), sums(knots);
  for (int c = 0; c < channels; ++c) {  // Each channel's offset is free.
    for (int k = 0; k < knots; ++k) {
      sums[k] = basis.col(k).dot(s.slope.col(c).matrix());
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
  for (int k = 0; k < knots; ++k) shares[k] = std::max(1e-30f, basis.col(k).dot(steep.matrix()));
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
