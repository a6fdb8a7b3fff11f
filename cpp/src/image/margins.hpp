// Stand-ins for pixels that an image does not have, for filters that cannot leave them out.
#pragma once

#include "image/image.hpp"

namespace congeal {

/// Fills the NaNs of a packed volume with mirror images of the pixels beside them, which keeps
/// their noise. If all are NaN they become 0.
void fill_missing(float* pixels, const Shape& shape);

/// One channel with a margin, of mirror images, around each plane.
class Padded {
 public:
  /// Uninitialised.
  Padded(const Shape& shape, int margin);
  /// Of packed `pixels`, each times `scale`.
  Padded(const float* pixels, const Shape& shape, int margin, float scale);

  const Shape& shape() const { return shape_; }
  std::ptrdiff_t row_stride() const { return row_stride_; }
  std::ptrdiff_t plane_stride() const { return row_stride_ * (shape_[1] + 2 * margin_); }
  std::ptrdiff_t size() const { return plane_stride() * shape_[0]; }
  /// Where a pixel lies in data(). Rows and columns may be in the margin.
  std::ptrdiff_t index(int plane, int row, int col) const {
    return plane * plane_stride() + (row + margin_) * row_stride_ + col + margin_;
  }
  float* data() { return pixels_.data(); }
  const float* data() const { return pixels_.data(); }

  /// Makes the margin anew from the pixels inside it.
  void mirror();

 private:
  Shape shape_;
  int margin_;
  std::ptrdiff_t row_stride_;
  Buffer pixels_;
};

}  // namespace congeal
