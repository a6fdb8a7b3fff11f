#include "mosaic/sheet.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "image/filter.hpp"

namespace congeal::mosaics {
namespace {

// The short side of the smallest level that is of use.
constexpr int kLeastSide = 40;
constexpr std::ptrdiff_t kMostKept = 1 << 19;

double depth(const Matrix& pose, const Point& at) { return pose.row(3).dot(at.homogeneous()); }

// The part of a convex polygon where plane . (point, 1) is not negative.
std::vector<Point> clip(const std::vector<Point>& polygon, const Eigen::RowVector4d& plane) {
  std::vector<Point> kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point &from = polygon[i], &to = polygon[(i + 1) % polygon.size()];
    const double a = plane.dot(from.homogeneous()), b = plane.dot(to.homogeneous());
    if (a >= 0) kept.push_back(from);
    if ((a >= 0) != (b >= 0)) kept.push_back(from + (to - from) * (a / (a - b)));
  }
  return kept;
}

}  // namespace

Sheet::Sheet(const ImageView& image) : shape_(image.grid.shape) {
  // The channels share a scale, so that every image mixes them alike.
  std::vector<Tone> tones = unit_tones(image, {});
  for (const Tone& tone : tones) range_ = std::max(range_, tone.scale > 0 ? 1 / tone.scale : 0);
  for (Tone& tone : tones) tone.scale = tone.scale > 0 ? 1 / range_ : 0;
  while (short_side() >> (top_level_ + 1) >= kLeastSide) ++top_level_;
  while (image.grid.size() >> 2 * first_kept_ > kMostKept) ++first_kept_;
  pyramid_ = Pyramid(image, {}, Matrix::Identity(), std::move(tones), 1,
                     std::min(first_kept_, top_level_) + 1);
  for (int level = first_kept_; level <= top_level_; ++level) {
    kept_.push_back(kept_.empty() ? mix_channels(level, {{}, pyramid_.lattice(level).shape})
                                  : halve(kept_.back(), {1, 2, 2}));
  }
}

std::array<Point, 4> Sheet::corners() const {
  const Point last = extent();
  return {Point::Zero(), Point(0, 0, last[2]), last, Point(0, last[1], 0)};
}

Bounds Sheet::bounds(const Matrix& pose) const {
  Bounds box;
  for (const Point& corner : corners()) {
    if (!(depth(pose, corner) > 0)) return {};
    box.extend(map_point(pose, corner));
  }
  return box;
}

Image Sheet::grey(int level, const Box& box) const {
  if (level < first_kept_) return mix_channels(level, box);
  const Image& whole = kept_[level - first_kept_];
  return read(whole.view(), {}, whole.lattice, box, {Tone()});
}

Image Sheet::mix_channels(int level, const Box& box) const {
  Image image = pyramid_.read(level, box);
  const auto pixels = [&](int c) {
    return Eigen::Map<Eigen::ArrayXf>(image.channel(c), image.lattice.size());
  };
  for (int c = 1; c < image.channels; ++c) pixels(0) += pixels(c);
  image.channels = 1;
  return image;
}

Bounds overlap(const Sheet& source, const Sheet& target, const Matrix& target_from_source) {
  const auto corners = source.corners();
  std::vector<Point> polygon(corners.begin(), corners.end());
  for (int a = 1; a < 3; ++a) {
    const Eigen::RowVector4d along = target_from_source.row(a);
    polygon = clip(clip(polygon, along), target.extent()[a] * target_from_source.row(3) - along);
  }
  Bounds box;
  for (const Point& point : polygon) box.extend(point);
  return box;
}

double stretch(const Matrix& pose, const Point& at) {
  return pose.bottomRightCorner<3, 3>().determinant() / std::pow(depth(pose, at), 3);
}

std::vector<std::pair<int, int>> meeting(const std::vector<Bounds>& boxes) {
  std::vector<int> order(boxes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto top = [&](int i) { return boxes[i].min()[1]; };
  std::sort(order.begin(), order.end(), [&](int a, int b) { return top(a) < top(b); });
  std::vector<std::pair<int, int>> pairs;
  for (auto a = order.begin(); a != order.end(); ++a) {
    for (auto b = a + 1; b != order.end() && top(*b) <= boxes[*a].max()[1]; ++b) {
      if (boxes[*a].intersects(boxes[*b])) pairs.push_back(std::minmax(*a, *b));
    }
  }
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

}  // namespace congeal::mosaics
