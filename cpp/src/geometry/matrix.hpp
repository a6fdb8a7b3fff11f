#pragma once

#include <Eigen/Dense>

#include "congeal/transform.hpp"

namespace congeal {

/// Inside the core every transform is 4 x 4, on (plane, row, col, 1). A 2-D one leaves the plane
/// alone, so the dimension is a parameter and not a second code path.
using Matrix = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;
using Point = Eigen::Vector3d;

Matrix to_matrix(const Transform& transform);
Transform to_transform(const Matrix& matrix, int dims);

/// Throws std::invalid_argument, naming `what`, unless the matrix is finite and invertible.
Matrix checked_inverse(const Matrix& matrix, const char* what);

inline Point map_point(const Matrix& matrix, const Point& point) {
  return (matrix * point.homogeneous()).hnormalized();
}

inline Matrix translation(const Point& shift) {
  Matrix matrix = Matrix::Identity();
  matrix.topRightCorner<3, 1>() = shift;
  return matrix;
}

inline Matrix linear_map(const Eigen::Matrix3d& linear) {
  Matrix matrix = Matrix::Identity();
  matrix.topLeftCorner<3, 3>() = linear;
  return matrix;
}

inline Matrix scaling(const Point& factors) { return linear_map(factors.asDiagonal()); }

}  // namespace congeal
