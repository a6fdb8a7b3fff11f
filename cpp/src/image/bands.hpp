#pragma once

#include <algorithm>

#include "image/lattice.hpp"

namespace congeal {

/// Cuts a grid into bands of whole rows, each packed in memory: the unit of parallel work.
class Bands {
 public:
  /// Each of about `pixels`, in multiples of `rows` rows.
  Bands(const Shape& shape, int pixels, int rows) : shape_(shape) {
    rows_ = std::min(shape[1], std::max(1, pixels / rows / shape[2]) * rows);
    per_plane_ = (shape[1] + rows_ - 1) / rows_;
  }
  std::ptrdiff_t count() const { return std::ptrdiff_t{per_plane_} * shape_[0]; }
  double pixels() const { return double(rows_) * shape_[2]; }
  Box box(std::ptrdiff_t band) const {
    const int row = int(band % per_plane_) * rows_;
    return {{int(band / per_plane_), row, 0}, {1, std::min(rows_, shape_[1] - row), shape_[2]}};
  }
  std::ptrdiff_t offset(const Box& box) const {
    return (std::ptrdiff_t{box.corner[0]} * shape_[1] + box.corner[1]) * shape_[2];
  }

 private:
  Shape shape_;
  int rows_, per_plane_;
};

}  // namespace congeal
