#pragma once

#include <array>
#include <cstddef>

#include "congeal/pixel_type.hpp"
#include "congeal/transform.hpp"

namespace congeal {

/// Planes, rows and columns. A 2-D image has one plane.
using Shape = std::array<int, 3>;

/// Where an image's pixels lie. Indices are (row, col) or (plane, row, col), with pixel centres at
/// integers. A grid has fewer than 2^31 pixels.
struct Grid {
  Shape shape{1, 0, 0};
  /// Also fixes the dimension. "Rigid" and "similarity" hold in these world coordinates.
  Transform world_from_index{2};

  Grid() = default;
  Grid(int rows, int cols) : shape{1, rows, cols} {}
  Grid(int planes, int rows, int cols) : shape{planes, rows, cols}, world_from_index(3) {}

  int dims() const { return world_from_index.dims(); }
  std::ptrdiff_t size() const { return std::ptrdiff_t{shape[0]} * shape[1] * shape[2]; }
};

/// Pixels that the caller owns and that are only read. NaN and infinite pixels count as missing.
struct ImageView {
  const void* data = nullptr;
  PixelType type = PixelType::f32;
  Grid grid;
  int channels = 1;
  /// Steps to the next plane, row, column and channel, in elements, of either sign.
  std::array<std::ptrdiff_t, 4> strides{};

  ImageView() = default;

  /// A view of densely packed pixels, channels interleaved.
  template <class T>
  ImageView(const T* pixels, const Grid& pixel_grid, int channel_count = 1)
      : data(pixels), type(pixel_type_of<T>), grid(pixel_grid), channels(channel_count) {
    const std::ptrdiff_t row = std::ptrdiff_t{grid.shape[2]} * channels;
    strides = {row * grid.shape[1], row, channels, 1};
  }
};

}  // namespace congeal
