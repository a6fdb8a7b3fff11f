#pragma once

#include "congeal/points.hpp"
#include "geometry/matrix.hpp"

namespace congeal::points {

/// Weighted sums of the products of 1, a source's coordinates and its target's.
using PairProducts = Eigen::Matrix<double, 7, 7>;

/// Sums over pairs of points, from which the least-squares pose follows in closed form. The points
/// should lie near the origin, since the sums are not centred.
class PairSums {
 public:
  PairSums() = default;
  explicit PairSums(const PairProducts& sums);

  void add(const Point& source, const Point& target, double weight = 1) {
    weight_ += weight;
    sources_ += weight * source, targets_ += weight * target;
    source_squares_ += weight * source.squaredNorm();
    target_squares_ += weight * target.squaredNorm();
    products_.noalias() += weight * source * target.transpose();
  }

  /// The pose with the least squared error. It is never a mirror image.
  Matrix fit(Model model, int dims) const;
  /// Whether that error, summed over the pairs, is within `bound`. It costs far less than the pose.
  bool fits_within(double bound, Model model, int dims) const;

 private:
  struct Centred;
  Centred centred(Model model) const;

  double weight_ = 0, source_squares_ = 0, target_squares_ = 0;
  Point sources_ = Point::Zero(), targets_ = Point::Zero();
  Eigen::Matrix3d products_ = Eigen::Matrix3d::Zero();
};

}  // namespace congeal::points
