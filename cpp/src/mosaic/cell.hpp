#pragma once

#include "mosaic/link.hpp"

namespace congeal::mosaics {

/// A few dozen pixels a side of one image, and the part of another that they fall on.
class Cell {
 public:
  static constexpr int kDirections = 4;

  /// `box` is on a level of the source, and the pose will stay near the one given.
  Cell(const Sheet& source, int source_level, const Box& box, const Sheet& target, int target_level,
       const Matrix& target_from_source);

  struct View {
    /// Where the cell matches best, near the pose. Its information is 0 if only noise is seen.
    Tie tie{Point::Zero(), Point::Zero(), Eigen::Matrix2d::Zero()};
    /// At the pose: the number of pixels, sums of the gradients' product and of their mean square,
    /// and the evidence against chance along the axes and the diagonals.
    double pixels = 0, common = 0, energy = 0;
    Eigen::Array<double, kDirections, 1> evidence = Eigen::Array<double, kDirections, 1>::Zero();
  };
  View look(const Matrix& target_from_source);

 private:
  struct Step;
  Step step(const Matrix& target_from_cell);
  void differentiate(const float* values, int first_column, float* weight);
  double evidence(int stride) const;

  Lattice lattice_;
  Point centre_;
  Image moving_;
  Buffer fixed_, values_, columns_, fixed_weight_, weight_, spare_;
};

}  // namespace congeal::mosaics
