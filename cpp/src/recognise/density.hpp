#pragma once

#include "core/random.hpp"
#include "geometry/family.hpp"

namespace congeal::recognise {

/// A kernel density over the affine map between two members of a class, in the family's parameters.
class TransformDensity {
 public:
  using Vector = Eigen::Matrix<double, 6, 1>;

  /// `members` says how some images differ from the means of their classes. The fewer they are, the
  /// more the density is a Gaussian with the standard deviations `guess`.
  TransformDensity(const std::vector<Vector>& members, const Vector& guess);

  /// Of each parameter.
  const Vector& variance() const { return variance_; }
  /// The negative logarithm of the density, up to a constant.
  double surprise(const Vector& parameters) const;
  Vector draw(Random& random) const;

 private:
  /// The kernels' centres, in units of their width.
  Eigen::Matrix<double, 6, Eigen::Dynamic> centres_;
  Vector width_, variance_;
};

}  // namespace congeal::recognise
