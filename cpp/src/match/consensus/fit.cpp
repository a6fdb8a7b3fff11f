#include "match/consensus/fit.hpp"

#include "core/median.hpp"
#include "geometry/fit.hpp"
#include "geometry/projective.hpp"

namespace congeal::points {
namespace {

/// Enough rows for a quick fit, or to gauge the noise.
constexpr int kEnoughRows = 64;
/// Keypoints' errors have long tails, so the last fit hears matches this many thresholds off, but
/// halves a weight at this many times the inliers' median miss.
constexpr double kReach = 3, kHalfWeight = 2;
/// The most that Trial::peak may be, since exact matches have no noise to gauge.
constexpr double kSharpest = 1e6;

/// The fit of any model but a homography. `filled(sums)` gives an empty one of that type its pairs.
template <class Filled>
Matrix fit_linear(const MatchSet& set, Filled filled) {
  if (set.model == Model::affine) return filled(AffineSums()).fit(set.dims);
  return filled(PairSums()).fit(set.model, set.dims);
}

enum class Precision { quick, full };

Matrix step_homography(const MatchSet& set, const Matrix& pose, double radius, double peak,
                       Precision precision) {
  kernels::Trial trial = set.trial(pose, radius);
  trial.peak = float(peak);
  if (precision == Precision::quick) {
    Moments<double> moments;
    kernels::matches().moments(set.view(set.shuffled), trial, moments);
    return improved_homography(pose, moments);
  }
  const std::vector<int> rows = set.within(pose, radius, set.size());
  if (int(rows.size()) < set.sample_size) return pose;
  HomographySums sums(pose);
  const double inverse = 1.0 / trial.square;
  for (const int i : rows) {
    const double weight = kernels::fit_weight(inverse * set.miss(pose, i), peak);
    sums.add(set.source(i), set.target(i), set.weights[i] * weight);
  }
  return sums.fit();
}

Matrix step_linear(const MatchSet& set, const Matrix& pose, double radius, double peak,
                   Precision precision) {
  const std::vector<int> rows = set.within(pose, radius, kEnoughRows);
  if (int(rows.size()) < set.sample_size) return pose;
  kernels::ExactTrial trial{{}, std::pow(std::max(radius, kLeastRadius), 2), peak};
  Eigen::Map<Eigen::Matrix<double, 3, 4, Eigen::RowMajor>>(trial.pose[0]) = pose.topRows<3>();
  const int count =
      precision == Precision::quick ? int(kernels::padded(rows.back() + 1)) : set.size();
  kernels::PairTerms terms{};
  kernels::matches().sum_pairs(set.exact_view(count), trial, terms);
  if (!(terms[0][0] > 0)) return pose;
  return fit_linear(set, [&](auto sums) { return decltype(sums)(PairProducts::Map(terms[0])); });
}

/// One step of reweighted least squares on the matches within `radius`.
Matrix step(const MatchSet& set, const Matrix& pose, double radius, double peak,
            Precision precision) {
  const auto take = set.model == Model::homography ? step_homography : step_linear;
  const Matrix next = take(set, pose, radius, peak, precision);
  return next.allFinite() ? next : pose;
}

double peak_for_noise(const MatchSet& set, const Matrix& pose) {
  std::vector<double> squares;
  squares.reserve(kEnoughRows);
  for (const int i : set.within(pose, kScoredRadius * set.threshold, kEnoughRows)) {
    squares.push_back(set.miss(pose, i));
  }
  if (int(squares.size()) <= set.sample_size) return 0;
  // A sample's worth of rows can be fitted exactly, and so says nothing of the noise.
  const double middle = 0.5 + 0.5 * set.sample_size / squares.size();
  const double reach = kReach * set.threshold / kHalfWeight;
  return std::min(kSharpest, reach * reach / quantile(std::move(squares), middle));
}

}  // namespace

Matrix fit_sample(const MatchSet& set, const Point (&source)[4], const Point (&target)[4]) {
  if (set.model == Model::homography) return homography_through(source, target);
  return fit_linear(set, [&](auto sums) {
    for (int k = 0; k < set.sample_size; ++k) sums.add(source[k], target[k]);
    return sums;
  });
}

Matrix improved(const MatchSet& set, const Matrix& pose, double radius) {
  return step(set, pose, radius, 0, Precision::quick);
}

Matrix polished(const MatchSet& set, Matrix pose) {
  // A homography's steps are slower to settle, but its quick ones see every row.
  const int quick_steps = set.model == Model::homography ? 5 : 0;
  for (int round = 0; round < 2; ++round) {
    const double radius = kReach * set.threshold, peak = peak_for_noise(set, pose);
    for (int i = 0; i < quick_steps; ++i) pose = step(set, pose, radius, peak, Precision::quick);
    if (round == 1 || !quick_steps) pose = step(set, pose, radius, peak, Precision::full);
  }
  return pose;
}

}  // namespace congeal::points
