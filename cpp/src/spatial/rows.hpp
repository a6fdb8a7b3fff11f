// The caller's points, as the core reads them.
#pragma once

#include "congeal/points.hpp"
#include "core/require.hpp"
#include "spatial/coordinates.hpp"

namespace congeal::points {

constexpr std::ptrdiff_t kMostRows = 2'000'000'000;  // Rows are numbered by int.

/// Throws std::invalid_argument, naming `what`, unless the view can be read.
inline void check_view(const PointsView& view, const char* what) {
  require(view.dims == 2 || view.dims == 3, what, " must have 2 or 3 columns, not ", view.dims);
  require(view.count > 0 && view.data, what, " has no points");
  require(view.count <= kMostRows, what, " has ", view.count, " points; the limit is ", kMostRows);
}

inline void check_views(const PointsView& source, const PointsView& target) {
  check_view(source, "source"), check_view(target, "target");
  require(source.dims == target.dims, "source is ", source.dims, "-D but target is ", target.dims,
          "-D");
  require(!source.labels == !target.labels, "give labels for both source and target, or neither");
}

/// For the calls that find their own matches.
inline void check_model(Model model) {
  require(model <= Model::similarity,
          "an affine map or a homography needs given matches; use ransac, or another model");
}

inline PointsView view_of(const Coordinates& points, int dims) {
  return {points.axis(3 - dims), points.size(), dims, 1, points.axis(1) - points.axis(0)};
}

inline PointsView view_of(const std::vector<Point>& points, int dims) {
  return {points.empty() ? nullptr : points[0].data() + 3 - dims, std::ptrdiff_t(points.size()),
          dims, 3};
}

/// A 2-D point has 0 as its first coordinate, as Matrix expects.
inline Point row_of(const PointsView& view, std::ptrdiff_t row) {
  const auto at = [&](int column) {
    const std::ptrdiff_t offset = row * view.strides[0] + column * view.strides[1];
    return view.is_double ? static_cast<const double*>(view.data)[offset]
                          : static_cast<const float*>(view.data)[offset];
  };
  return view.dims == 3 ? Point(at(0), at(1), at(2)) : Point(0, at(0), at(1));
}

}  // namespace congeal::points
