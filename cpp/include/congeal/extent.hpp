#pragma once

#include <optional>
#include <vector>

#include "congeal/image.hpp"

namespace congeal {

/// A box of whole pixels on the template's lattice, which may reach beyond the template's grid.
struct Extent {
  /// The template's index of the first pixel. In 2-D its plane is 0.
  std::array<int, 3> corner{};
  Shape shape{};
};

/// The smallest box that holds every pixel at which `warp` finds an item in view. Each transform
/// maps the indices of an item of that shape to the template's. There is no box if it would pass
/// the size limit of a grid, or if a homography puts the horizon within an item.
std::optional<Extent> union_extent(const std::vector<Shape>& shapes,
                                   const std::vector<Transform>& transforms);

/// The largest box, up to rounding, throughout which `warp` finds every item in view; none if they
/// share no pixel, or if the first alone has no `union_extent`.
std::optional<Extent> common_extent(const std::vector<Shape>& shapes,
                                    const std::vector<Transform>& transforms);

}  // namespace congeal
