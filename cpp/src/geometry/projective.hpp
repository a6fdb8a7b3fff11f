// Affine maps and homographies from pairs of points, which should lie near the origin. Where the
// points leave the map free, it is wild or not finite.
#pragma once

#include "geometry/matrix.hpp"

namespace congeal::points {

/// Sums from which the least-squares affine map follows.
class AffineSums {
 public:
  void add(const Point& source, const Point& target, double weight = 1) {
    const Point weighted = weight * source;
    weight_ += weight, sources_ += weighted, targets_ += weight * target;
    squares_.noalias() += source * weighted.transpose();
    products_.noalias() += target * weighted.transpose();
  }

  Matrix fit(int dims) const;

 private:
  double weight_ = 0;
  Point sources_ = Point::Zero(), targets_ = Point::Zero();
  Eigen::Matrix3d squares_ = Eigen::Matrix3d::Zero(), products_ = Eigen::Matrix3d::Zero();
};

/// The homography that takes four points to four others. If each three of them turn the same way on
/// both sides, it gives them positive depths (the last homogeneous coordinate).
Matrix homography_through(const Point (&source)[4], const Point (&target)[4]);

/// Sums for one Gauss-Newton step on a homography's squared distances in the target.
class HomographySums {
 public:
  explicit HomographySums(const Matrix& start) : start_(start) {}

  void add(const Point& source, const Point& target, double weight = 1) {
    // The step is a homography near the identity that follows the start.
    const Eigen::Vector3d moved = start_.block<3, 1>(1, 2) * source[2] +
                                  start_.block<3, 1>(1, 1) * source[1] + start_.block<3, 1>(1, 3);
    const double inverse = 1 / moved[2], u = moved[0] * inverse, v = moved[1] * inverse;
    const Eigen::Array2d at(u, v), weighted = weight * at, miss = target.tail<2>().array() - at;
    const Eigen::Array2d squares = weighted * at, cubes = squares * at;
    weight_ += weight, first_ += weighted, second_ += squares, third_ += cubes;
    const double product = weighted[0] * v, radius = u * u + v * v;
    product_ += product, mixed_ += product * at;
    fourth_ += radius * squares, fourth_product_ += radius * product;
    misses_ += weight * miss, u_misses_ += weighted[0] * miss, v_misses_ += weighted[1] * miss;
    radial_misses_ += (miss * at).sum() * weighted;
  }

  Matrix fit() const;

 private:
  using Pair = Eigen::Array2d;
  Matrix start_;
  // Moments of the moved points (u, v): u v, u v (u, v) and so on; then those of the misses.
  double weight_ = 0, product_ = 0, fourth_product_ = 0;
  Pair first_{0, 0}, second_{0, 0}, third_{0, 0}, mixed_{0, 0}, fourth_{0, 0};
  Pair misses_{0, 0}, u_misses_{0, 0}, v_misses_{0, 0}, radial_misses_{0, 0};
};

}  // namespace congeal::points
