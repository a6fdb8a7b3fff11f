// Poses that act about the origin: the mean of many, and limits on one.
#pragma once

#include "geometry/family.hpp"

namespace congeal {

/// Sums from which the mean of a set of poses follows.
class PoseSum {
 public:
  void add(const Matrix& pose, int dims);

  /// The G for which the poses M G have no mean shift, rotation, stretch, log-determinant or
  /// perspective. It is exact for similarities, and right to first order otherwise. Unlike the
  /// inverse of the mean matrix, it holds however widely the rotations are spread.
  Matrix centring(const Family& family) const;

 private:
  double count_ = 0, log_scale_ = 0;
  Matrix poses_ = Matrix::Zero();
  Eigen::Matrix3d stretches_ = Eigen::Matrix3d::Zero();
  Point origins_ = Point::Zero();
};

/// `pose`, pulled back until it moves the origin by at most `shift`, turns by at most `radians`,
/// and stretches or shrinks by at most the ratio `scale`.
Matrix limit_pose(const Matrix& pose, int dims, double shift, double radians, double scale);

/// `pose`, with no part along the `locked` generators in its shift, rotation, stretch or
/// perspective. Steps along the others alone would stray there, as transforms do not commute.
Matrix without(const Matrix& pose, const std::vector<Matrix>& locked, int dims);

}  // namespace congeal
