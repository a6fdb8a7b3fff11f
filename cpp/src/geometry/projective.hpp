// Affine maps and homographies from pairs of points, which should lie near the origin. Where the
// points leave the map free, it is wild or not finite.
#pragma once

#include "geometry/fit.hpp"
#include "geometry/moments.hpp"

namespace congeal::points {

/// Sums from which the least-squares affine map follows.
class AffineSums {
 public:
  AffineSums() = default;
  explicit AffineSums(const PairProducts& sums)
      : weight_(sums(0, 0)),
        sources_(sums.block<3, 1>(1, 0)),
        targets_(sums.block<3, 1>(4, 0)),
        squares_(sums.block<3, 3>(1, 1)),
        products_(sums.block<3, 3>(4, 1)) {}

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

/// One Gauss-Newton step from `start`, which is what moved the points in the sums.
Matrix improved_homography(const Matrix& start, const Moments<double>& moments);

/// The same step, from pairs of points.
class HomographySums {
 public:
  explicit HomographySums(const Matrix& start) : start_(start) {}

  void add(const Point& source, const Point& target, double weight = 1) {
    const Point moved = map_point(start_, source), miss = target - moved;
    moments_.add(moved[1], moved[2], miss[1], miss[2], weight);
  }

  Matrix fit() const { return improved_homography(start_, moments_); }

 private:
  Matrix start_;
  Moments<double> moments_;
};

}  // namespace congeal::points
