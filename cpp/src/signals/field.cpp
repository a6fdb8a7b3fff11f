#include "signals/field.hpp"

namespace congeal::signals {
namespace {

/// The noise is measured from about this many sums, which gives it to a tenth.
constexpr int kNoiseSums = 256;
/// No timing is taken to be surer than this, in rows.
constexpr double kSurest = 0.003;

}  // namespace

Field::Field(const Set& aligned)
    : aligned_(aligned),
      sum_(Sheet::Zero(aligned.rows(), aligned.channels())),
      count_(Eigen::VectorXf::Zero(aligned.rows())) {
  double total = 0;
  for (int i = 0; i < aligned.size(); ++i) {
    sum_ += aligned.weights[i] * zeroed(aligned.sheets[i]);
    for (int r = 0; r < aligned.rows(); ++r) {
      count_[r] += known(aligned.sheets[i], r) ? aligned.weights[i] : 0;
    }
    total += aligned.weights[i];
  }
  const int first = aligned.window.first, rows = aligned.window.size();
  Sheet mean = sum_.middleRows(first, rows);
  mean.array().colwise() /= count_.segment(first, rows).array();

  std::vector<Sheet> residuals;
  Eigen::ArrayXd variance = Eigen::ArrayXd::Zero(aligned.channels());
  for (int i = 0; i < aligned.size(); ++i) {
    if (aligned.weights[i] == 0) continue;
    Sheet residual = aligned.sheets[i].middleRows(first, rows) - mean;
    centre(residual, {0, rows});
    residuals.push_back(std::sqrt(aligned.weights[i]) * zeroed(std::move(residual)));
    for (int c = 0; c < aligned.channels(); ++c)
      variance[c] += residuals.back().col(c).squaredNorm();
  }
  const double free = std::max(total - 1, 0.5);
  variance /= free;

  centre(mean, {0, rows});
  trust.resize(aligned.channels());
  strength = 0;
  for (int c = 0; c < aligned.channels(); ++c) {
    const double seen = zeroed(mean.col(c)).squaredNorm(), signal = seen - variance[c] / total;
    trust[c] = signal > 0 ? signal / seen : 0;
    if (signal > 0) strength = std::max(strength, signal / (signal + variance[c]));
    mean.col(c) *= float(trust[c]);
  }
  Sheet slope = Sheet::Zero(rows, aligned.channels());
  slope.topRows(rows - 1) = zeroed(mean.bottomRows(rows - 1) - mean.topRows(rows - 1));
  energy = zeroed(mean).squaredNorm(), steepness = slope.squaredNorm();

  // A lag errs by the residual's product with the slope. The alignment has made that product 0, so
  // it is measured with the slope turned round in the window. This holds for noise of any colour.
  const int turns = std::min(rows - 1, 1 + kNoiseSums / int(residuals.size()));
  double squares = 0;
  for (const Sheet& residual : residuals) {
    for (int turn = 1; turn <= turns; ++turn) {
      squares += std::pow(turned_product(residual, slope, turn * rows / (turns + 1)), 2);
    }
  }
  noise = std::max(squares / (turns * free * steepness), kSurest * kSurest * steepness);
}

Template Field::without(int trial) const {
  const Sheet& own = aligned_.sheets[trial];
  const float weight = aligned_.weights[trial];
  Sheet model = sum_ - weight * zeroed(own);
  Eigen::VectorXf count = count_;
  for (int r = 0; r < count.size(); ++r) count[r] -= known(own, r) ? weight : 0;
  for (int c = 0; c < model.cols(); ++c) model.col(c).array() *= float(trust[c]) / count.array();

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
