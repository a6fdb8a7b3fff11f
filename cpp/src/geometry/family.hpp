#pragma once

#include <vector>

#include "geometry/matrix.hpp"

namespace congeal {

constexpr int kMostParameters = 12;
using Parameters = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostParameters, 1>;
using Hessian =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMostParameters, kMostParameters>;

/// A transform model as a Lie group. Its generators are mutually orthogonal, and come in the order
/// shifts, rotations, scale, stretches and shears, perspective.
class Family {
 public:
  /// It lacks the generators that are `locked`, a set of flags from congeal/lock.hpp. Those refer
  /// to the orthonormal `axes`.
  Family(Model model, int dims, unsigned locked = 0, const Matrix& axes = Matrix::Identity());

  Model model() const { return model_; }
  int dims() const { return dims_; }
  int size() const { return int(generators_.size()); }
  /// How many generators, at the front, are shifts; and shifts and rotations.
  int shift_size() const { return shift_size_; }
  int rigid_size() const { return rigid_size_; }
  const std::vector<Matrix>& generators() const { return generators_; }
  const std::vector<Matrix>& locked() const { return locked_; }

  /// The exponential of the weighted sum of the generators.
  Matrix exp(const Parameters& weights) const;

  /// How far `pose` is from the identity along each generator. It is nearly the logarithm for small
  /// changes, holds under any rotation, and grows without bound as the pose degenerates.
  Parameters deviation(const Matrix& pose) const;

 private:
  Model model_;
  int dims_, shift_size_, rigid_size_;
  std::vector<Matrix> generators_, locked_;
};

/// The exponential of a matrix that is no larger than a half turn.
Matrix exponential(const Matrix& log);

}  // namespace congeal
