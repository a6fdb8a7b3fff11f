#pragma once

#include "congeal/anchors.hpp"
#include "image/image.hpp"

namespace congeal {

/// An image's local contrast on `region`, a grid of square pixels whose indices are the frame of
/// the result. `region_from_image` maps indices.
Image contrast_on(const Grid& region, const ImageView& image, const Matrix& region_from_image);

/// Between positions and the core's points, which put a 2-D image's plane first.
inline Position to_position(const Point& point, int dims) {
  return dims == 3 ? Position{point[0], point[1], point[2]} : Position{point[1], point[2], 0};
}
inline Point from_position(const Position& at, int dims) {
  return dims == 3 ? Point(at[0], at[1], at[2]) : Point(0, at[0], at[1]);
}

}  // namespace congeal
