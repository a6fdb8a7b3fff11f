// The test against chance is a contrario (Moisan and Stival 2004): it bounds how many poses would
// get as much support if the targets were dealt to the sources at random.
#include "match/consensus/verdict.hpp"

#include <numeric>

namespace congeal::points {
namespace {

/// The most such poses to expect.
constexpr double kFalseAlarms = 1e-3;
/// Deals from which the rate of chance inliers is measured. A few bound it well enough for most
/// poses.
constexpr int kDeals = 32, kFewDeals = 2;
/// Only as many rows are tested as would hold this many chance inliers. Among more, true inliers
/// too would crowd, and be taken for repeats.
constexpr double kMostExpected = 16;
/// Outliers that a pose's free parameters may be spent on.
constexpr int kStrays = 3;
/// Points are flat if they are thinner than the threshold, and than this share of their length.
constexpr double kThin = 0.02;
/// Inliers must spread by this many times their root-mean-square miss.
constexpr double kAboveNoise = 1.5;
/// A spread below this share of the length is lost in the eigenvalues' rounding.
constexpr double kRounding = 1e-6;
/// So many inliers usually show that they are not flat.
constexpr int kFirstLook = 32;

double log_choose(int n, int k) {
  double sum = 0;
  for (int i = 0; i < k; ++i) sum += std::log(double(n - i) / (i + 1));
  return sum;
}

/// How often moved source points land within a radius of other rows' targets, in so many pairs.
struct Luck {
  double hits = 0, pairs = 0;

  /// A few rows cannot show less than an even spread gives: over a square, or a surface in 3-D,
  /// whose median reach is the unit. With many, a few hits more than were seen is the tighter
  /// bound.
  double likely_rate(double radius) const {
    constexpr double kArea = 8, kUnseenHits = 3;
    return hits / pairs + std::min(double(EIGEN_PI) * radius * radius / kArea, kUnseenHits / pairs);
  }
  /// Four deviations above what was seen, where the root of a count has a deviation of a half.
  double highest_rate() const { return std::pow(std::sqrt(hits + 1) + 2, 2) / pairs; }
};

/// It is measured, since targets cluster.
Luck deal(const MatchSet& set, const Matrix& pose, double radius, int deals) {
  // Two inliers that land on each other's targets are repeats, not luck.
  const double least = std::pow(std::max(set.threshold, kLeastRadius), 2);
  const auto fits = [&](int row) { return set.miss(pose, row) < least; };
  const kernels::Trial trial = set.trial(pose, radius);
  std::vector<int> rows(set.size());
  Luck luck;
  for (int shift = 1; shift <= std::min(deals, set.size() - 1); ++shift) {
    kernels::Matches dealt = set.view(set.shuffled);
    dealt.target = set.shuffled.target.view(shift), dealt.size -= shift;
    const int count = kernels::matches().inliers(dealt, trial, dealt.size, rows.data());
    for (int i = 0; i < count; ++i) luck.hits += !(fits(rows[i]) && fits(rows[i] + shift));
    luck.pairs += dealt.size;
  }
  return luck;
}

/// `chance` is that of one row landing within `radius`.
bool beats_chance(const MatchSet& set, const Matrix& pose, double radius, double chance) {
  const int free = set.sample_size;
  const int tested = int(std::min(double(set.size()), kMostExpected / chance));
  double log_alarms = log_choose(set.size(), free);
  // Inliers with nearly the same target are one piece of evidence.
  std::vector<Point> distinct;
  for (const int row : set.within(pose, radius, tested)) {
    if (row >= tested) break;
    const auto repeats = [&](const Point& other) {
      return (other - set.target(row)).squaredNorm() < 4 * radius * radius;
    };
    if (std::any_of(distinct.begin(), distinct.end(), repeats)) continue;
    distinct.push_back(set.target(row));
    // C(tested - free, extra) chance^extra bounds the binomial tail.
    const int extra = int(distinct.size()) - free;
    if (extra <= 0) continue;
    log_alarms += std::log(chance * (tested - free - extra + 1) / extra);
    if (log_alarms < std::log(kFalseAlarms)) return true;
  }
  return false;
}

bool is_significant(const MatchSet& set, const Matrix& pose) {
  const auto within = [&](double radius) {
    return beats_chance(set, pose, radius, deal(set, pose, radius, kDeals).likely_rate(radius));
  };
  const double widest = set.threshold;
  return beats_chance(set, pose, widest, deal(set, pose, widest, kFewDeals).highest_rate()) ||
         within(widest) || within(widest / 2) || within(widest / 4);
}

/// Whether the points spread by more than `noise` in as many directions as the model needs, even
/// without the `strays` that do most for that.
bool spread(const MatchSet& set, std::vector<Point> points, int strays, double noise) {
  if (set.model == Model::translation) return true;
  const int directions = set.model < Model::affine ? set.dims - 1 : set.dims;
  for (;; --strays) {
    Point mean = Point::Zero();
    if (set.model != Model::rotation) {
      mean = std::accumulate(points.begin(), points.end(), mean) / double(points.size());
    }
    Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
    for (const Point& p : points) scatter.noalias() += (p - mean) * (p - mean).transpose();
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> axes;
    axes.computeDirect(scatter / double(points.size()));
    const Point deviations = axes.eigenvalues().cwiseMax(0).cwiseSqrt();
    const double least = std::max({noise, std::min(set.threshold / 2, kThin * deviations[2]),
                                   kRounding * deviations[2], kRounding * kRounding});
    if (!(deviations[3 - directions] > least)) return false;
    if (strays == 0) return true;
    const Point axis = axes.eigenvectors().col(3 - directions);
    const auto nearer = [&](const Point& a, const Point& b) {
      return std::abs(axis.dot(a - mean)) < std::abs(axis.dot(b - mean));
    };
    points.erase(std::max_element(points.begin(), points.end(), nearer));
  }
}

/// Whether both sides of the first `count` rows do. Only the targets have noise.
bool spread(const MatchSet& set, const std::vector<int>& rows, std::size_t count, int strays,
            double noise) {
  std::vector<Point> sources(std::min(count, rows.size())), targets(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i)
    sources[i] = set.source(rows[i]), targets[i] = set.target(rows[i]);
  return spread(set, std::move(targets), strays, noise) &&
         spread(set, std::move(sources), strays, 0);
}

bool fix_pose(const MatchSet& set, const std::vector<int>& rows, double rmse) {
  // One point off a line does not fix a homography, even if it is right.
  const int spare = int(rows.size()) - set.sample_size;
  const int strays = std::max<int>(set.model == Model::homography,
                                   std::min({kStrays, spare / 2, set.size() - int(rows.size())}));
  const auto first = [&](std::size_t count) {
    return spread(set, rows, count, strays, kAboveNoise * rmse);
  };
  return spare >= 0 && (first(kFirstLook) || first(rows.size()));
}

}  // namespace

Status judge_consensus(const MatchSet& set, const Matrix& pose, const std::vector<int>& inliers,
                       double rmse) {
  // With nothing left out, nothing was chosen, and chance had no part.
  const bool all = int(inliers.size()) == set.size();
  if (!(all || is_significant(set, pose))) return judge_failure(set);
  if (!fix_pose(set, inliers, rmse)) return Status::underconstrained;
  // The inliers' depths are positive, so this is the sign of the map's Jacobian at each.
  const bool mirrors = set.model == Model::homography && pose.determinant() < 0;
  return mirrors ? Status::no_match : Status::ok;
}

Status judge_failure(const MatchSet& set) {
  const int strays = set.model == Model::homography;
  const bool open = spread(set, set.order, set.size(), strays, 0);  // Every row, in any order.
  return open ? Status::no_match : Status::underconstrained;
}

}  // namespace congeal::points
