#include "landmarks/set.hpp"

#include <numeric>
#include <tuple>

#include "spatial/middle.hpp"
#include "spatial/rows.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr int kSpacingSamples = 101, kDimensionSamples = 9;
// Density is measured to the fourth neighbour, so that doubled points do not set it.
constexpr int kDensityRank = 4;
constexpr double kDoubleRoom = 1.5;  // In gaps: a ball as large as a Gaussian of that spread.
// A patch of 16 points that fill space is seldom under a quarter as thick as it is wide.
constexpr int kPatch = 16;
constexpr double kThin = 0.25;
constexpr double kFloatError = 1e-6;  // Of the tree's coordinates, in radii.
constexpr double kLargest = 1e30;     // Of the radius: a fit takes its eighth power.
constexpr double kFarthest = 1e15;    // In radii: its square is a finite float.

struct Row {
  std::int32_t label;
  std::array<double, 3> point;
  int row;
};

/// The median of measure(i) over up to `samples` evenly spaced i.
template <class Measure>
double sampled_median(int size, int samples, Measure measure) {
  std::vector<double> values(std::min(size, samples));
  for (std::size_t k = 0; k < values.size(); ++k) {
    values[k] = measure(int((2 * k + 1) * size / (2 * values.size())));
  }
  return median(std::move(values));
}

}  // namespace

double log_ball(double dimension) {
  // Stirling's series, since std::lgamma writes to a global.
  const double x = dimension / 2 + 1, pi = EIGEN_PI;
  const double log_gamma = (x - 0.5) * std::log(x) - x + std::log(2 * pi) / 2 + 1 / (12 * x);
  return dimension / 2 * std::log(pi) - log_gamma;
}

Set::Set(const PointsView& view, Model model, const PointsView* other) : dims_(view.dims) {
  std::vector<std::int32_t> shared;
  if (other && other->labels) shared.assign(other->labels, other->labels + other->count);
  std::sort(shared.begin(), shared.end());
  std::vector<Row> rows;
  for (int row = 0; row < view.count; ++row) {
    const Point point = row_of(view, row);
    if (!point.allFinite()) continue;
    const std::int32_t label = view.labels ? view.labels[row] : 0;
    if (shared.empty() || std::binary_search(shared.begin(), shared.end(), label)) {
      rows.push_back({label, {point[0], point[1], point[2]}, row});
    } else {
      ++usable_;
    }
  }
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::tie(a.label, a.point, a.row) < std::tie(b.label, b.point, b.row);
  });
  for (const Row& row : rows) {
    const Point point(row.point.data());
    const bool opens = labels_.empty() || labels_.back() != row.label;
    if (!opens && points_.back() == point) continue;
    if (opens) groups_.push_back({row.label, {size(), size()}});
    ++groups_.back().second.last;
    points_.push_back(point), rows_.push_back(row.row), labels_.push_back(row.label);
  }
  usable_ += size();
  if (size() == 0) return;

  // Medians, so that a stray point far away costs the others no precision.
  middle_ = median_point(points_);
  if (model != Model::rotation) std::swap(origin_, middle_);
  for (Point& point : points_) point -= origin_;
  measure();
}

void Set::measure() {
  std::vector<double> distances;
  for (const Point& point : points_) distances.push_back((point - middle_).norm());
  const double most = quantile(std::move(distances), 0.9);
  require(most < kLargest, "the points span more than ", kLargest, "; give them in larger units");
  if (most > 0) radius_ = most;
  extent_ = radius_;
  for (const Point& point : points_) extent_ = std::max(extent_, point.cwiseAbs().maxCoeff());
  if (!scans(all())) {
    Coordinates coordinates(size());
    for (int i = 0; i < size(); ++i) coordinates.set(i, scaled(points_[i]));
    tree_.emplace(coordinates);
  }
  dimension_ = int(sampled_median(size(), size() > kPatch ? kDimensionSamples : 1,
                                  [&](int i) { return dimension_at(i); }));
  // Among random points, half have a neighbour within log(2) of the volume that each has.
  spacing_ = std::pow(std::log(2), 1.0 / dimension_) *
             sampled_median(size(), kSpacingSamples, [&](int i) { return room(i, false); });
}

/// With the squared distance as a further coordinate, a sphere is as flat as a plane.
int Set::dimension_at(int i) const {
  std::vector<int> patch;
  nearest(i, kPatch, patch);
  const double count = double(patch.size());
  Point mean = Point::Zero();
  double square = 0;
  for (int j : patch) mean += points_[j] / count;
  for (int j : patch) square += (points_[j] - mean).squaredNorm() / count;
  if (!(square > 0)) return 1;
  Eigen::Matrix4d scatter = Eigen::Matrix4d::Zero();
  for (int j : patch) {
    const Point offset = (points_[j] - mean) / std::sqrt(square);
    const Eigen::Vector4d lifted(offset[0], offset[1], offset[2], offset.squaredNorm() - 1);
    scatter += lifted * lifted.transpose();
  }
  const Eigen::Vector4d spreads =
      Eigen::SelfAdjointEigenSolver<Eigen::Matrix4d>(scatter, Eigen::EigenvaluesOnly).eigenvalues();
  return std::max(1, int((spreads.array() > kThin * kThin * spreads[3]).count()) - 1);
}

Group Set::group(std::int32_t label) const {
  const auto found = std::lower_bound(groups_.begin(), groups_.end(), label,
                                      [](const auto& a, std::int32_t b) { return a.first < b; });
  return found != groups_.end() && found->first == label ? found->second : Group{};
}

double Set::room(int i, bool doubles) const {
  const Group own = group(labels_[i]);
  const int rank = std::min(kDensityRank, own.size() - 1);
  if (rank == 0) return radius_;
  std::array<double, kDensityRank + 1> least;
  double reach = scans(own) ? INFINITY : radius_ / std::pow(own.size(), 1.0 / dimension_);
  double earlier = INFINITY;
  do {
    least.fill(INFINITY);
    near(own, points_[i], reach, [&](int j, double square) {
      if (square >= least.back()) return;
      if (doubles && j < i) earlier = std::min(earlier, square);
      for (double& kept : least) {
        if (square < kept) std::swap(square, kept);
      }
    });
  } while (least[rank] == INFINITY && (reach *= 2) < kFarthest * radius_);
  const double usual = std::sqrt(least[rank]) / std::pow(rank, 1.0 / dimension_);
  return std::clamp(std::min(usual, kDoubleRoom * std::sqrt(earlier)), radius_ / kFarthest,
                    radius_);
}

Vector Set::scaled(const Point& point) const {
  return ((point - middle_) / radius_).cwiseMin(kFarthest).cwiseMax(-kFarthest).cast<float>();
}

const std::vector<int>& Set::roughly_near(const Point& point, double reach) const {
  thread_local std::vector<int> found;
  const Vector query = scaled(point);
  const double padded = reach / radius_ * (1 + kFloatError) + kFloatError * (1 + query.norm());
  tree_->within(query, float(padded), found);
  for (int& i : found) i = tree_->order()[i];
  return found;
}

void Set::nearest(int i, int count, std::vector<int>& found) const {
  count = std::min(count, size());
  if (tree_) {
    thread_local std::vector<float> squares;
    found.resize(count), squares.resize(count);
    found.resize(tree_->nearest(scaled(points_[i]), count, found.data(), squares.data()));
    for (int& j : found) j = tree_->order()[j];
  } else {
    std::array<std::pair<double, int>, kMostScanned> ranked;
    for (int j = 0; j < size(); ++j) ranked[j] = {(points_[j] - points_[i]).squaredNorm(), j};
    std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.begin() + size());
    found.resize(count);
    for (int k = 0; k < count; ++k) found[k] = ranked[k].second;
  }
  // Another point may lie in the same place.
  const auto itself = std::find(found.begin(), found.end(), i);
  if (itself != found.end()) *itself = found[0];
  found[0] = i;
}

}  // namespace congeal::points::landmarks
