#include "signals/field.hpp"

namespace congeal::signals {
namespace {

/// The noise is measured from about this many sums, which gives it to a tenth.
constexpr int kNoiseSums = 256;
/// Turns are multiples of this share of the window, which no rhythm's period divides, and are no
/// fewer than this.
constexpr double kGolden = 0.618033989;
constexpr int kFewestTurns = 3;
/// No timing is taken to be surer than this, in rows.
constexpr double kSurest = 0.003;
/// At least this share of the template's squared slope is taken to be signal.
constexpr double kLeastTrueSlope = 0.25;

/// A lag errs by the residual's product with the slope. The alignment has made that product 0, so
/// it is measured with the slope turned round in the window. This holds for noise of any colour.
/// `present` is the residuals' weight in each row, less that which their mean took.
double noise_along(const Sheet& slope, const std::vector<Sheet>& residuals,
                   const Eigen::VectorXf& present) {
  const int rows = int(slope.rows());
  const int turns =
      std::min(rows - 1, std::max(kFewestTurns, 1 + kNoiseSums / int(residuals.size())));
  double squares = 0, exposure = 0;
  for (int turn = 1; turn <= turns; ++turn) {
    const int by = int(std::fmod(turn * kGolden, 1) * rows);
    // In so far as the turned slope is still the slope, it would see misalignment and not noise.
    const float likeness = turned_product(slope, slope, by) / slope.squaredNorm();
    Sheet probe = -likeness * slope;
    probe.topRows(by) += slope.bottomRows(by),
        probe.bottomRows(rows - by) += slope.topRows(rows - by);
    for (const Sheet& residual : residuals) squares += std::pow(dot(residual, probe, {0, rows}), 2);
    exposure += present.dot(probe.rowwise().squaredNorm());
  }
  return squares / exposure;
}

}  // namespace

Field::Field(const Set& aligned) : aligned_(aligned), sums_(aligned.rows(), aligned.channels()) {
  double total = 0;
  for (int i = 0; i < aligned.size(); ++i) {
    sums_.add(aligned.sheets[i], aligned.weights[i]);
    total += aligned.weights[i];
  }
  const int first = aligned.window.first, rows = aligned.window.size();
  const double free = std::max(total - 1, 0.5);
  Sheet mean = sums_.mean().middleRows(first, rows);

  std::vector<Sheet> residuals;
  Eigen::ArrayXd variance = Eigen::ArrayXd::Zero(aligned.channels()), roughness = variance;
  for (int i = 0; i < aligned.size(); ++i) {
    if (aligned.weights[i] == 0) continue;
    Sheet residual =
        std::sqrt(aligned.weights[i]) * (aligned.sheets[i].middleRows(first, rows) - mean);
    centre(residual, {0, rows});
    residuals.push_back(zeroed(std::move(residual)));
    for (int c = 0; c < aligned.channels(); ++c) {
      const auto one = residuals.back().col(c);
      variance[c] += one.squaredNorm() / free;
      roughness[c] += (one.tail(rows - 1) - one.head(rows - 1)).squaredNorm() / free;
    }
  }

  centre(mean, {0, rows});
  Sheet slope = Sheet::Zero(rows, aligned.channels());
  slope.topRows(rows - 1) = slope_of(mean);
  mean = zeroed(std::move(mean));
  trust.resize(aligned.channels());
  energy = strength = 0;
  double true_steepness = 0;
  for (int c = 0; c < aligned.channels(); ++c) {
    const double seen = mean.col(c).squaredNorm(), signal = seen - variance[c] / total;
    trust[c] = signal > 0 ? signal / seen : 0;
    if (signal > 0) strength = std::max(strength, signal / (signal + variance[c]));
    energy += trust[c] * signal;
    true_steepness += trust[c] * (slope.col(c).squaredNorm() - roughness[c] / total);
    slope.col(c) *= float(trust[c]);
  }
  steepness = slope.squaredNorm();
  const Eigen::VectorXf present = sums_.weights.segment(first, rows) * float(free / total);
  noise = noise_along(slope, residuals, present);
  // The part of the slope that is the mean's own noise moves a lag, but does not hold it.
  noise *= steepness / std::max(true_steepness, kLeastTrueSlope * steepness);
  noise = std::fmax(noise, kSurest * kSurest * steepness);
}

Template Field::without(int trial) const {
  Sums others = sums_;
  others.add(aligned_.sheets[trial], -aligned_.weights[trial]);
  Sheet& model = others.values;
  const Eigen::VectorXf& count = others.weights;
  const Eigen::ArrayXf share = count.array().inverse();
  for (int c = 0; c < model.cols(); ++c) model.col(c).array() *= float(trust[c]) * share;

  constexpr float kRounding = 1e-3f;
  int first = 0, last = -1;
  for (int r = 0; r < model.rows(); ++r) {
    if (count[r] < kRounding) continue;
    for (int gap = last + 1; gap < r; ++gap) {
      const float along = last < 0 ? 1 : float(gap - last) / float(r - last);
      model.row(gap) = along * model.row(r) + (1 - along) * model.row(last < 0 ? r : last);
    }
    if (last < 0) first = r;
    last = r;
  }
  if (last < 0) return {model.setZero(), {0, 0}};
  for (int r = last + 1; r < model.rows(); ++r) model.row(r) = model.row(last);
  return {std::move(model), {first, last + 1}};
}

}  // namespace congeal::signals
