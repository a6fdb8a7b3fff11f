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

/// Least squares on the pairs that fill(sums) adds. A homography takes one step from `start`.
template <class Fill>
Matrix fit(const MatchSet& set, const Matrix& start, Fill fill) {
  const auto filled = [&](auto sums) { return fill(sums), sums; };
  if (set.model == Model::homography) return filled(HomographySums(start)).fit();
  if (set.model == Model::affine) return filled(AffineSums()).fit(set.dims);
  return filled(PairSums()).fit(set.model, set.dims);
}

enum class Precision { quick, full };

Matrix step(const MatchSet& set, const Matrix& pose, double radius, double peak,
            Precision precision) {
  kernels::Trial trial = set.trial(pose, radius);
  trial.peak = float(peak);
  Matrix next;
  if (precision == Precision::quick && set.model == Model::homography) {
    Moments<double> moments;
    kernels::matches().moments(set.view(set.shuffled), trial, moments);
    next = improved_homography(pose, moments);
  } else {
    const auto rows =
        set.within(pose, radius, precision == Precision::quick ? kEnoughRows : set.size());
    if (int(rows.size()) < set.sample_size) return pose;
    next = fit(set, pose, [&, inverse = 1.0 / trial.square](auto& sums) {
      for (const int i : rows) {
        const double weight = kernels::fit_weight(inverse * set.miss(pose, i), peak);
        sums.add(set.source[i], set.target[i], set.weights[i] * weight);
      }
    });
  }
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
  return fit(set, Matrix::Identity(), [&](auto& sums) {
    for (int k = 0; k < set.sample_size; ++k) sums.add(source[k], target[k]);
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
