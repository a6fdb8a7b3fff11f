#include "match/consensus/matches.hpp"

#include <cstring>
#include <numeric>

#include "core/median.hpp"

namespace congeal::points {
namespace {

/// Enough rows to place and size a set, by medians so that wild rows do no harm.
constexpr int kSurveyed = 15;

template <class Value>
double surveyed(const std::vector<Point>& points, Value value) {
  std::vector<double> values(std::min<std::size_t>(points.size(), kSurveyed));
  std::transform(points.begin(), points.begin() + values.size(), values.begin(), value);
  return median(std::move(values));
}

Point middle(const std::vector<Point>& points) {
  Point centre;
  for (int a = 0; a < 3; ++a) centre[a] = surveyed(points, [&](const Point& p) { return p[a]; });
  return centre;
}

double extent(const std::vector<Point>& points, const Point& centre, double otherwise) {
  const double typical = surveyed(points, [&](const Point& p) {
    return p == centre ? NAN : (p - centre).cwiseAbs().maxCoeff();
  });
  return std::isnormal(typical) ? typical : otherwise;
}

template <class At>
Coordinates wrapped(int size, At at) {
  Coordinates points(size + kernels::kBlock);
  for (int i = 0; i < size; ++i) points.set(i, at(i).template cast<float>());
  for (int i = size; i < points.size(); ++i) points.set(i, points[i - size]);
  return points;
}

/// For each point, 1 over the number in its cell. Cells are told apart by a 64-bit hash.
std::vector<float> shares(const std::vector<Point>& points, double cell) {
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves no bits for a fraction.
  const std::size_t size = points.size(), mask = (std::size_t{4} << std::ilogb(size)) - 1;
  std::vector<std::uint64_t> keys(mask + 1);
  std::vector<float> counts(mask + 1), weights(kernels::padded(size));
  std::vector<std::size_t> slots(size);
  for (std::size_t i = 0; i < size; ++i) {
    const Point rounded = points[i].array() * (1 / cell) + kRounder;
    std::uint64_t bits[3];
    std::memcpy(bits, rounded.data(), sizeof bits);
    const std::uint64_t key = Random::mix(Random::mix(Random::mix(bits[0]) + bits[1]) + bits[2]);
    std::size_t slot = key & mask;
    while (counts[slot] > 0 && keys[slot] != key) slot = (slot + 1) & mask;
    keys[slot] = key, counts[slot] += 1, slots[i] = slot;
  }
  for (std::size_t i = 0; i < size; ++i) weights[i] = 1 / counts[slots[i]];
  return weights;
}

}  // namespace

int minimal_matches(Model model, int dims) {
  const int sizes[] = {1, dims - 1, dims, dims, dims + 1, 4};
  return sizes[int(model)];
}

MatchSet::MatchSet(const std::vector<Point>& sources, const std::vector<Point>& targets,
                   const ConsensusOptions& options)
    : model(options.model),
      dims(options.dims),
      sample_size(minimal_matches(model, dims)),
      order(sources.size()) {
  std::iota(order.begin(), order.end(), 0);
  Random(~options.draws.seed).shuffle(order);
  source.reserve(order.size()), target.reserve(order.size());
  for (const int row : order) source.push_back(sources[row]), target.push_back(targets[row]);

  const bool pinned = model == Model::rotation;
  source_centre_ = pinned ? Point::Zero() : middle(source);
  target_centre_ = pinned ? Point::Zero() : middle(target);
  target_scale = extent(target, target_centre_, options.threshold);
  source_scale_ =
      model < Model::similarity ? target_scale : extent(source, source_centre_, target_scale);
  threshold = options.threshold / target_scale;
  for (Point& point : source) point = (point - source_centre_) * (1 / source_scale_);
  for (Point& point : target) point = (point - target_centre_) * (1 / target_scale);
  weights = shares(target, threshold);

  const auto blocks = [&](auto row) {
    return MatchBlocks{wrapped(size(), [&](int i) { return source[row(i)]; }),
                       wrapped(size(), [&](int i) { return target[row(i)]; })};
  };
  shuffled = blocks([](int i) { return i; });
  if (!options.ordered) return;
  std::vector<int> places(size());
  for (int i = 0; i < size(); ++i) places[order[i]] = i;
  ranked = blocks([&](int i) { return places[i]; });
}

kernels::Matches MatchSet::view(const MatchBlocks& blocks) const {
  return {blocks.source.view(),      blocks.target.view(), weights.data(), size(), dims,
          model == Model::homography};
}

kernels::Trial MatchSet::trial(const Matrix& pose, double radius) const {
  kernels::Trial trial{};
  Eigen::Map<Eigen::Matrix<float, 4, 4, Eigen::RowMajor>>(trial.pose[0]) = pose.cast<float>();
  radius = std::max(radius, kLeastRadius);
  trial.square = float(radius * radius);
  return trial;
}

std::vector<int> MatchSet::within(const Matrix& pose, double radius, int most) const {
  std::vector<int> rows(std::min(most, size()) + kernels::kBlock);
  const int count = kernels::matches().inliers(view(shuffled), trial(pose, radius), most, &rows[0]);
  rows.resize(std::min(count, most));
  return rows;
}

Matrix MatchSet::restored(const Matrix& pose) const {
  const auto units = [&](double scale) { return scaling({dims == 3 ? scale : 1, scale, scale}); };
  Matrix whole = translation(target_centre_) * units(target_scale) * pose *
                 units(1 / source_scale_) * translation(-source_centre_);
  // A homography's last entry is 1, or -1 if the origin is beyond its horizon.
  if (std::isnormal(whole(3, 3))) whole.bottomRightCorner<3, 3>() /= std::abs(whole(3, 3));
  return whole;
}

}  // namespace congeal::points
