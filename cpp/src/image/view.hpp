// The caller's images, as the kernels want them.
#pragma once

#include <string>

#include "image/lattice.hpp"
#include "kernels/kernels.hpp"

namespace congeal {

inline std::ptrdiff_t pixel_bytes(PixelType type) {
  return with_pixel_type(type, [](auto zero) { return std::ptrdiff_t{sizeof zero}; });
}

/// Throw std::invalid_argument, naming `what`, if the grid or view is empty or past the limits.
void check_grid(const Grid& grid, const std::string& what);
void check_view(const ImageView& view, const std::string& what);
/// Likewise if the view is not a one-channel u8 mask of this shape, with adjacent columns.
void check_mask(const ImageView& mask, const Shape& shape, const std::string& what);
/// Likewise, and if it is 0 everywhere.
void check_window(const ImageView& mask, const Shape& shape, const std::string& what);

/// A box of the view, as an image of its own with indices from 0. A view with no data keeps none.
ImageView crop(const ImageView& view, const Box& box);

kernels::Source channel_of(const ImageView& view, int channel, const Box& box);
inline kernels::Source channel_of(const ImageView& view, int channel) {
  return channel_of(view, channel, {{}, view.grid.shape});
}

}  // namespace congeal
