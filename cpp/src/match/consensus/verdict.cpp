// The test against chance is a contrario (Moisan and Stival 2004): it bounds how many poses would
// get as much support if the targets were dealt to the sources at random.
#include "match/consensus/verdict.hpp"

#include <numeric>

namespace congeal::points {
namespace {

/// The most such poses to expect.
constexpr double kFalseAlarms = 1e-3;
/// Deals from which the rate of chance inliers is measured.
constexpr int kDeals = 32;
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

/// The chance that a moved source point lands within `radius` of another row's target. It is
/// measured, since targets cluster, but a few rows cannot show less than an even spread gives.
double chance_of_inlier(const MatchSet& set, const Matrix& pose, double radius) {
  // Two inliers that land on each other's targets are repeats, not luck.
  std::vector<char> fits(set.size());
  for (const int row : set.within(pose, set.threshold, set.size())) fits[row] = true;
  const kernels::Trial trial = set.trial(pose, radius);
  std::vector<int> rows(set.size());
  double hits = 0, pairs = 0;
  for (int shift = 1; shift <= std::min(kDeals, set.size() - 1); ++shift) {
    kernels::Matches dealt = set.view(set.shuffled);
    dealt.target = set.shuffled.target.view(shift), dealt.size -= shift;
    const int count = kernels::matches().inliers(dealt, trial, dealt.size, rows.data());
    for (int i = 0; i < count; ++i) hits += !(fits[rows[i]] && fits[rows[i] + shift]);
    pairs += dealt.size;
  }
  // An even spread over a square, or a surface in 3-D, whose median reach is the unit. With many
  // pairs, a few hits more than were seen is the tighter bound.
  constexpr double kArea = 8, kUnseenHits = 3;
  return hits / pairs + std::min(double(EIGEN_PI) * radius * radius / kArea, kUnseenHits / pairs);
}

bool beats_chance(const MatchSet& set, const Matrix& pose, double radius) {
  const double chance = chance_of_inlier(set, pose, radius);
  const int free = set.sample_size;
  const int tested = int(std::min(double(set.size()), kMostExpected / chance));
  double log_alarms = log_choose(set.size(), free);
  // Inliers with nearly the same target are one piece of evidence.
  std::vector<Point> distinct;
  for (const int row : set.within(pose, radius, tested)) {
    if (row >= tested) break;
    const auto repeats = [&](const Point& other) {
      return (other - set.target[row]).squaredNorm() < 4 * radius * radius;
    };
    if (std::any_of(distinct.begin(), distinct.end(), repeats)) continue;
    distinct.push_back(set.target[row]);
    // C(tested - free, extra) chance^extra bounds the binomial tail.
    const int extra = int(distinct.size()) - free;
    if (extra <= 0) continue;
    log_alarms += std::log(chance * (tested - free - extra + 1) / extra);
    if (log_alarms < std::log(kFalseAlarms)) return true;
  }
  return false;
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

bool fix_pose(const MatchSet& set, const std::vector<int>& rows, double rmse) {
  // One point off a line does not fix a homography, even if it is right.
  const int spare = int(rows.size()) - set.sample_size;
  const int strays = std::max<int>(set.model == Model::homography,
                                   std::min({kStrays, spare / 2, set.size() - int(rows.size())}));
  const auto first = [&](std::size_t count) {
    const auto side = [&](const std::vector<Point>& all, double noise) {
      std::vector<Point> points(std::min(count, rows.size()));
      for (std::size_t i = 0; i < points.size(); ++i) points[i] = all[rows[i]];
      return spread(set, std::move(points), strays, noise);
    };
    return side(set.target, kAboveNoise * rmse) && side(set.source, 0);
  };
  return spare >= 0 && (first(kFirstLook) || first(rows.size()));
}

}  // namespace

Status judge_consensus(const MatchSet& set, const Matrix& pose, const std::vector<int>& inliers,
                       double rmse) {
  const auto within = [&](double share) { return beats_chance(set, pose, share * set.threshold); };
  // With nothing left out, nothing was chosen, and chance had no part.
  const bool all = int(inliers.size()) == set.size();
  if (!(all || within(1) || within(0.5) || within(0.25))) return judge_failure(set);
  if (!fix_pose(set, inliers, rmse)) return Status::underconstrained;
  // The inliers' depths are positive, so this is the sign of the map's Jacobian at each.
  const bool mirrors = set.model == Model::homography && pose.determinant() < 0;
  return mirrors ? Status::no_match : Status::ok;
}

Status judge_failure(const MatchSet& set) {
  const int strays = set.model == Model::homography;
  const bool open = spread(set, set.source, strays, 0) && spread(set, set.target, strays, 0);
  return open ? Status::no_match : Status::underconstrained;
}

}  // namespace congeal::points
