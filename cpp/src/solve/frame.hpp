#pragma once

#include <cmath>

#include "image/image.hpp"

namespace congeal {

/// The coordinates in which a fit is made: the template's world coordinates, centred and scaled to
/// about [-1, 1]. Each image is placed there by its start, so every pose begins as the identity.
class Frame {
 public:
  /// `mask`, unless it has no data, says where to look. The coarsest level keeps about `side` to
  /// twice that many pixels a side of it; if `always_coarse`, a small one gets a level below that.
  Frame(const Grid& grid, const ImageView& mask, double side, bool always_coarse = true);

  const Grid& grid() const { return grid_; }
  /// World units in one unit of the frame.
  double radius() const { return radius_; }
  /// Where an image's indices lie in the frame: under `start`, which takes them to the template's,
  /// or if that is null with the centres coinciding.
  Matrix place(const Grid& grid, const Transform* start) const;
  Matrix place(const Transform& start) const {
    return lattice_.frame_from_index * to_matrix(start);
  }
  /// From an image's indices to the template's, given its pose (from the template to the image).
  Transform transform(const Matrix& placement, const Matrix& pose) const;
  /// The pose that takes an image from `start` to `end`.
  Matrix pose(const Transform& start, const Transform& end) const {
    return place(start) * place(end).inverse();
  }

  /// Level 0 is the finest.
  int levels() const { return levels_; }
  double pixel(int level) const { return std::ldexp(finest_pixel_, level); }
  /// The finest level with no more than about this many pixels a side, or else the coarsest.
  int level_within(double side) const;
  Lattice lattice(int level) const { return lattice_.reduce(pixel(level)); }
  /// Where a lattice of the frame lies in the world.
  Grid grid_of(const Lattice& lattice) const;
  /// The part of a level's lattice to look at, as Samples takes it. `anchor` maps the
  /// frame to where the mask was drawn.
  Image wanted(int level, const Matrix& anchor = Matrix::Identity()) const;

 private:
  Grid grid_;
  double radius_, finest_pixel_;
  int levels_ = 1;
  Lattice lattice_;
  Matrix index_from_frame_;
  Image mask_;
};

}  // namespace congeal
