#pragma once

#include <array>

namespace congeal {

/// The families of transforms, each containing those before it. Homographies are 2-D only.
enum class Model { translation, rigid, similarity, affine, homography };

/// A projective map of 2-D or 3-D coordinates, from source to target.
class Transform {
 public:
  /// The identity.
  explicit Transform(int dims = 2);
  /// From a (dims + 1) x (dims + 1) homogeneous matrix in row-major order.
  Transform(int dims, const double* matrix);

  int dims() const { return dims_; }
  double operator()(int row, int col) const { return matrix_[row * (dims_ + 1) + col]; }
  /// The matrix, as the constructor takes it.
  const double* data() const { return matrix_.data(); }

  /// Throws std::invalid_argument if the matrix is singular.
  Transform inverse() const;
  /// (a * b) applies b, then a.
  Transform operator*(const Transform& first) const;
  /// Maps one point of dims() coordinates. `source` and `target` may be the same.
  void apply(const double* source, double* target) const;

 private:
  int dims_;
  std::array<double, 16> matrix_{};
};

}  // namespace congeal
