#include "match/consensus/matches.hpp"

#include <cstring>
#include <numeric>

#include "spatial/middle.hpp"

namespace congeal::points {
namespace {

/// The rows that place and size a set, by medians so that wild rows do no harm.
std::vector<Point> survey(const PointsView& points, const std::vector<int>& rows,
                          const std::vector<int>& order) {
  constexpr std::size_t kEnough = 15;
  std::vector<Point> few(std::min(rows.size(), kEnough));
  for (std::size_t i = 0; i < few.size(); ++i) few[i] = row_of(points, rows[order[i]]);
  return few;
}

double extent(const std::vector<Point>& points, const Point& centre, double otherwise) {
  const double typical = median_extent(points, centre);
  return std::isnormal(typical) ? typical : otherwise;
}

/// `at(i, axis)` for each of `size` rows, and then for the first block again.
template <class At>
Coordinates wrapped(int size, At at) {
  Coordinates points(size + kernels::kBlock);
  for (int a = 0; a < 3; ++a) {
    float* axis = points.axis(a);
    for (int i = 0; i < size; ++i) axis[i] = float(at(i, a));
    for (int i = size; i < points.size(); ++i) axis[i] = axis[i - size];
  }
  return points;
}

/// For each target, 1 over the number in its cell. Cells are told apart by a 64-bit hash.
std::vector<float> shares(const MatchSet& set) {
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves no bits for a fraction.
  const int size = set.size();
  const double inverse = 1 / set.threshold;
  std::vector<std::uint64_t> keys(size);
  for (int i = 0; i < size; ++i) {
    for (int a = 3 - set.dims; a < 3; ++a) {
      const double rounded = set.target(i)[a] * inverse + kRounder;
      std::uint64_t bits;
      std::memcpy(&bits, &rounded, sizeof bits);
      keys[i] = (keys[i] + bits) * 0x9e3779b97f4a7c15, keys[i] ^= keys[i] >> 32;
    }
  }
  // A table with open addressing, of the first row in each cell. It is kept mostly empty.
  const std::size_t mask = (std::size_t{8} << std::ilogb(size)) - 1;
  std::vector<int> slots(mask + 1, -1), firsts(size), counts(size);
  for (int i = 0; i < size; ++i) {
    std::size_t at = keys[i] & mask;
    while (slots[at] >= 0 && keys[slots[at]] != keys[i]) at = (at + 1) & mask;
    if (slots[at] < 0) slots[at] = i;
    ++counts[firsts[i] = slots[at]];
  }
  std::vector<float> weights(kernels::padded(size));
  for (int i = 0; i < size; ++i) weights[i] = 1.0f / float(counts[firsts[i]]);
  return weights;
}

}  // namespace

int minimal_matches(Model model, int dims) {
  const int sizes[] = {1, dims - 1, dims, dims, dims + 1, 4};
  return sizes[int(model)];
}

MatchSet::MatchSet(const PointsView& sources, const PointsView& targets,
                   const std::vector<int>& rows, const ConsensusOptions& options)
    : model(options.model),
      dims(options.dims),
      sample_size(minimal_matches(model, dims)),
      order(rows.size()),
      axes_(kernels::padded(size()), 6) {
  std::iota(order.begin(), order.end(), 0);
  Random(~options.draws.seed).shuffle(order);

  const std::vector<Point> few_sources = survey(sources, rows, order),
                           few_targets = survey(targets, rows, order);
  const bool pinned = model == Model::rotation;
  source_centre_ = pinned ? Point::Zero() : median_point(few_sources);
  target_centre_ = pinned ? Point::Zero() : median_point(few_targets);
  target_scale = extent(few_targets, target_centre_, options.threshold);
  source_scale_ =
      model < Model::similarity ? target_scale : extent(few_sources, source_centre_, target_scale);
  threshold = options.threshold / target_scale;

  const auto place = [&](int column, const PointsView& points, Point centre, double unit) {
    const double inverse = 1 / unit;
    for (int i = 0; i < size(); ++i) {
      const Point point = row_of(points, rows[order[i]]);
      for (int a = 0; a < 3; ++a) axes_(i, column + a) = (point[a] - centre[a]) * inverse;
    }
  };
  place(0, sources, source_centre_, source_scale_), place(3, targets, target_centre_, target_scale);
  axes_.bottomRows(axes_.rows() - size()).setZero();

  weights = shares(*this);
  const auto blocks = [&](auto row) {
    return MatchBlocks{wrapped(size(), [&](int i, int a) { return axes_(row(i), a); }),
                       wrapped(size(), [&](int i, int a) { return axes_(row(i), 3 + a); })};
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
