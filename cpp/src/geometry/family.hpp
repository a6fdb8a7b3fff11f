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
  Family(Model model, int dims);

  Model model() const { return model_; }
  int dims() const { return dims_; }
  int size() const { return int(generators_.size()); }
  /// How many generators, at the front, are shifts and rotations.
  int rigid_size() const { return std::min(size(), dims_ * (dims_ + 1) / 2); }
  const std::vector<Matrix>& generators() const { return generators_; }

  /// The exponential of the weighted sum of the generators.
  Matrix exp(const Parameters& weights) const;

  /// How far `pose` is from the identity along each generator. It is nearly the logarithm for small
  /// changes, holds under any rotation, and grows without bound as the pose degenerates.
  Parameters deviation(const Matrix& pose) const;

 private:
  Model model_;
  int dims_;
  std::vector<Matrix> generators_;
};

}  // namespace congeal
