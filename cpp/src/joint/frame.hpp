#pragma once

#include "congeal/congeal.hpp"
#include "image/image.hpp"

namespace congeal {

/// The coordinates in which a set is congealed: the template's world coordinates, centred and
/// scaled to about [-1, 1]. Each item is placed there by its start, so every pose begins as the
/// identity. Making a Frame checks the items and the options.
class Frame {
 public:
  Frame(const std::vector<ImageView>& items, const CongealOptions& options);

  const Grid& grid() const { return grid_; }
  /// World units in one unit of the frame.
  double radius() const { return radius_; }
  /// Where an item's indices start in the frame.
  const Matrix& placement(std::size_t item) const { return placements_[item]; }
  /// From an item's indices to the template's, given its pose (from the template to the item).
  Transform transform(std::size_t item, const Matrix& pose) const;

  /// Level 0 is the finest.
  int levels() const { return levels_; }
  double pixel(int level) const { return std::ldexp(finest_pixel_, level); }
  /// The part of a level's lattice to look at, as Samples takes it. `anchor` maps the
  /// frame to where the mask was drawn.
  Image wanted(int level, const Matrix& anchor) const;

 private:
  Grid grid_;
  double radius_, finest_pixel_;
  int levels_ = 1;
  Lattice lattice_;
  Matrix index_from_frame_;
  std::vector<Matrix> placements_;
  Image mask_;
};

}  // namespace congeal
