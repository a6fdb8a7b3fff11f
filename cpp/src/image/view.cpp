#include "image/view.hpp"

#include <algorithm>

#include "core/require.hpp"

namespace congeal {

void check_grid(const Grid& grid, const std::string& what) {
  constexpr double kMostPixels = 2147483647;  // Kernels address a channel with 32 bits.
  const Shape& shape = grid.shape;
  require(*std::min_element(shape.begin(), shape.end()) > 0, what, " has no pixels");
  require(to_point(shape).prod() <= kMostPixels, what, " has 2^31 pixels or more; split it");
  require(grid.dims() == 3 || shape[0] == 1, what, " is 2-D, so it must have one plane");
  constexpr double kLongestSide = 1e30;  // Beyond it, squares of the ratios of sides overflow.
  const Point sides = Lattice{shape, to_matrix(grid.world_from_index)}.spacing();
  require((sides.array() >= 1 / kLongestSide && sides.array() <= kLongestSide).all(),
          "the spacing of ", what, " must be from 1e-30 to 1e30");
}

void check_view(const ImageView& view, const std::string& what) {
  check_grid(view.grid, what);
  require(view.data && view.channels > 0, what, " has no pixels");
}

void check_mask(const ImageView& mask, const Shape& shape, const std::string& what) {
  check_view(mask, what);
  require(mask.grid.shape == shape, what, " does not have the shape of the image that it masks");
  require(
      mask.type == PixelType::u8 && mask.channels == 1 && (mask.strides[2] == 1 || shape[2] == 1),
      what, " must be one channel of bytes, with a column stride of 1");
}

void check_window(const ImageView& mask, const Shape& shape, const std::string& what) {
  check_mask(mask, shape, what);
  require(kernels::get().range(channel_of(mask, 0)).high > 0, what, " is False everywhere");
}

kernels::Source channel_of(const ImageView& view, int channel, const Box& box) {
  kernels::Source source{nullptr, view.type, {}, {}};
  std::ptrdiff_t offset = channel * view.strides[3];
  for (int a = 0; a < 3; ++a) {
    offset += box.corner[a] * view.strides[a];
    source.shape[a] = box.shape[a];
    source.strides[a] = view.strides[a];
  }
  if (view.data)
    source.data = static_cast<const char*>(view.data) + offset * pixel_bytes(view.type);
  return source;
}

ImageView crop(const ImageView& view, const Box& box) {
  ImageView part = view;
  part.data = channel_of(view, 0, box).data;
  part.grid.shape = box.shape;
  return part;
}

}  // namespace congeal
