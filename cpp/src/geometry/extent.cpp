#include "congeal/extent.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/require.hpp"

namespace congeal {
namespace {

// Pixels kept clear of an item's edge, beyond the rounding error of the resampler's floats.
constexpr double kMargin = 0.01;
// Each cut shrinks the ellipsoid's sides by about 1 / (2 n (n + 1)), here e^-18 in all.
constexpr int kCuts = 1500;

// A box, as its first (plane, row, col) and then its last.
constexpr int n = 6;
using Ends = std::array<double, n>;

double dot(const Ends& a, const Ends& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double side(const Ends& box, int axis) { return box[axis + 3] - box[axis] + 1; }
double volume(const Ends& box) { return side(box, 0) * side(box, 1) * side(box, 2); }

// A box lies on the inner side of an item's face if its nearest corner does, and which corner that
// is depends only on the face. So the room that is left is linear in the box's ends.
struct Wall {
  Ends slope{};
  double offset = 0;

  double room(const Ends& box) const { return dot(slope, box) + offset; }
};

// The homogeneous coordinate `row` of a point (plane, row, col).
double project(const Transform& map, int row, const std::array<double, 3>& point) {
  const int dims = map.dims();
  double sum = map(row, dims);
  for (int a = 0; a < dims; ++a) sum += map(row, a) * point[3 - dims + a];
  return sum;
}

void add_faces(const Shape& shape, const Transform& transform, std::vector<Wall>& walls) {
  const int dims = transform.dims(), first = 3 - dims;
  const Transform back = transform.inverse();
  const double sign = std::copysign(1.0, project(transform, dims, {}));
  for (int axis = 0; axis < dims; ++axis) {
    for (const double inwards : {1.0, -1.0}) {
      const double edge = inwards > 0 ? kMargin - 0.5 : shape[first + axis] - 0.5 - kMargin;
      const auto term = [&](int col) {
        return sign * inwards * (back(axis, col) - edge * back(dims, col));
      };
      Wall& wall = walls.emplace_back(Wall{{}, term(dims)});
      for (int a = 0; a < dims; ++a) wall.slope[first + a + (term(a) > 0 ? 0 : 3)] = term(a);
    }
  }
}

const Wall* crossed(const std::vector<Wall>& walls, const Ends& box) {
  const auto found = std::find_if(walls.begin(), walls.end(),
                                  [&](const Wall& wall) { return wall.room(box) < 0; });
  return found == walls.end() ? nullptr : &*found;
}

// The logarithm of the volume is concave in the ends, so the ellipsoid method finds its maximum,
// and needs no start that is within the walls. The box sought lies within `bounds`.
std::optional<Ends> largest_box(const std::vector<Wall>& walls, const Extent& bounds) {
  Ends box;
  std::array<Ends, n> axes{};  // The ellipsoid is box + axes * (the unit ball).
  for (int i = 0; i < n; ++i) {
    box[i] = bounds.corner[i % 3] + (bounds.shape[i % 3] - 1) / 2.0;
    axes[i][i] = std::sqrt(n) * (bounds.shape[i % 3] + 1) / 2;
  }
  std::optional<Ends> best;
  for (int cut = 0; cut < kCuts; ++cut) {
    Ends uphill, unit{};
    if (const Wall* wall = crossed(walls, box)) {
      uphill = wall->slope;
    } else {
      for (int a = 0; a < 3; ++a) uphill[a] = -(uphill[a + 3] = 1 / side(box, a));
      if (!best || volume(box) > volume(*best)) best = box;
    }
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < n; ++j) unit[j] += uphill[i] * axes[i][j];
    const double length = std::sqrt(dot(unit, unit));
    if (!(length > 0)) break;
    for (double& value : unit) value /= length;
    const double along = n / (n + 1.0), across = n / std::sqrt(n * n - 1.0);
    for (int i = 0; i < n; ++i) {
      const double reach = dot(axes[i], unit);
      box[i] += reach / (n + 1);
      for (int j = 0; j < n; ++j)
        axes[i][j] = across * axes[i][j] + (along - across) * reach * unit[j];
    }
  }
  return best;
}

// Rounds inwards, and then moves the sides out in turn, into whatever room that has left.
std::optional<Ends> whole_pixels(const std::vector<Wall>& walls, const Ends& exact) {
  Ends box, middle;
  for (int a = 0; a < 3; ++a) {
    middle[a] = middle[a + 3] = std::round((exact[a] + exact[a + 3]) / 2);
    box[a] = std::min(std::ceil(exact[a]), middle[a]);
    box[a + 3] = std::max(std::floor(exact[a + 3]), middle[a]);
  }
  if (crossed(walls, box)) box = middle;
  if (crossed(walls, box)) return {};
  for (bool grown = true; std::exchange(grown, false);) {
    for (int i = 0; i < n; ++i) {
      Ends wider = box;
      wider[i] += i < 3 ? -1 : 1;
      if (!crossed(walls, wider)) box = wider, grown = true;
    }
  }
  return box;
}

std::optional<Extent> to_extent(const Ends& box) {
  Extent extent;
  double size = 1;
  for (int a = 0; a < 3; ++a) {
    const double length = std::max(side(box, a), 1.0);
    if (!((size *= length) <= INT_MAX && std::abs(box[a]) <= INT_MAX)) return {};
    extent.corner[a] = int(box[a]), extent.shape[a] = int(length);
  }
  return extent;
}

void check(const std::vector<Shape>& shapes, const std::vector<Transform>& transforms) {
  require(!shapes.empty() && shapes.size() == transforms.size(),
          "an extent needs one or more shapes, and a transform for each");
  for (const Transform& transform : transforms)
    require(transform.dims() == transforms[0].dims(), "the transforms must be all 2-D or all 3-D");
}

}  // namespace

std::optional<Extent> union_extent(const std::vector<Shape>& shapes,
                                   const std::vector<Transform>& transforms) {
  check(shapes, transforms);
  const int dims = transforms[0].dims(), first = 3 - dims;
  Ends box{};
  for (int a = first; a < 3; ++a) box[a] = HUGE_VAL, box[a + 3] = -HUGE_VAL;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    for (int bits = 0; bits < 8; ++bits) {
      std::array<double, 3> corner;
      for (int a = 0; a < 3; ++a) corner[a] = ((bits >> a) & 1) * shapes[i][a] - 0.5;
      const double depth = project(transforms[i], dims, corner);
      if (!(depth * project(transforms[i], dims, {}) > 0)) return {};
      for (int a = first; a < 3; ++a) {
        const double at = project(transforms[i], a - first, corner) / depth;
        box[a] = std::min(box[a], std::ceil(at)), box[a + 3] = std::max(box[a + 3], std::floor(at));
      }
    }
  }
  return to_extent(box);
}

std::optional<Extent> common_extent(const std::vector<Shape>& shapes,
                                    const std::vector<Transform>& transforms) {
  check(shapes, transforms);
  const std::optional<Extent> bounds = union_extent({shapes[0]}, {transforms[0]});
  if (!bounds) return {};
  // No side is negative, and an image keeps to its plane.
  std::vector<Wall> walls{{{-1, 0, 0, 1, 0, 0}}, {{0, -1, 0, 0, 1, 0}}, {{0, 0, -1, 0, 0, 1}}};
  if (transforms[0].dims() == 2) {
    walls.push_back({{1, 0, 0, 0, 0, 0}, 0.5});
    walls.push_back({{0, 0, 0, -1, 0, 0}, 0.5});
  }
  for (std::size_t i = 0; i < shapes.size(); ++i) add_faces(shapes[i], transforms[i], walls);
  const std::optional<Ends> exact = largest_box(walls, *bounds);
  if (!exact) return {};
  std::optional<Ends> best = whole_pixels(walls, *exact);
  // A plane is much of a thin stack, and may be worth the rows and columns that it costs.
  for (int outwards = 1; transforms[0].dims() == 3 && outwards < 4; ++outwards) {
    walls.push_back({{-1, 0, 0, 0, 0, 0}, std::ceil((*exact)[0]) - (outwards & 1)});
    walls.push_back({{0, 0, 0, 1, 0, 0}, -std::floor((*exact)[3]) - (outwards >> 1)});
    std::optional<Ends> box = largest_box(walls, *bounds);
    walls.resize(walls.size() - 2);
    if (box) box = whole_pixels(walls, *box);
    if (box && (!best || volume(*box) > volume(*best))) best = box;
  }
  return best ? to_extent(*best) : std::nullopt;
}

}  // namespace congeal
