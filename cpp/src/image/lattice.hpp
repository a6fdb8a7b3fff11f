#pragma once

#include "congeal/image.hpp"
#include "geometry/matrix.hpp"

namespace congeal {

inline Point to_point(const Shape& shape) { return Point(shape[0], shape[1], shape[2]); }
/// The index of a grid's centre.
inline Point middle_of(const Shape& shape) { return (to_point(shape) - Point::Ones()) / 2; }
inline std::ptrdiff_t volume(const Shape& shape) {
  return std::ptrdiff_t{shape[0]} * shape[1] * shape[2];
}

/// A block of pixels within a grid.
struct Box {
  Shape corner, shape;
};

/// Where the pixels of an internal image lie, in the frame of the job at hand.
struct Lattice {
  Shape shape;
  Matrix frame_from_index;

  std::ptrdiff_t size() const { return volume(shape); }
  Point spacing() const { return frame_from_index.topLeftCorner<3, 3>().colwise().norm(); }
  Lattice crop(const Box& box) const {
    Lattice part{box.shape, frame_from_index};
    part.frame_from_index.col(3) = frame_from_index * to_point(box.corner).homogeneous();
    return part;
  }

  /// For each axis, 2 if halving brings its spacing nearer to `pixel`, else 1.
  Shape halving(double pixel) const;
  /// Every steps[axis]-th pixel, from the first.
  Lattice thin(const Shape& steps) const;
  /// Halved until no axis wants it.
  Lattice reduce(double pixel) const;
  /// The pixels that `other` covers, and `margin` more on each side. Never empty.
  Box cover(const Lattice& other, int margin) const {
    return cover(other.shape, frame_from_index.inverse() * other.frame_from_index, margin);
  }
  Box cover(const Shape& other, const Matrix& index_from_other, int margin) const;
};

}  // namespace congeal
