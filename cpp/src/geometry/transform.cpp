#include <algorithm>

#include "core/require.hpp"
#include "geometry/matrix.hpp"

namespace congeal {

using Square = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor, 4, 4>;

Matrix to_matrix(const Transform& transform) {
  const int n = transform.dims() + 1;
  Matrix matrix = Matrix::Identity();
  matrix.bottomRightCorner(n, n) = Eigen::Map<const Square>(transform.data(), n, n);
  return matrix;
}

Transform to_transform(const Matrix& matrix, int dims) {
  const Square corner = matrix.bottomRightCorner(dims + 1, dims + 1);
  return {dims, corner.data()};
}

Matrix checked_inverse(const Matrix& matrix, const char* what) {
  const Matrix inverse = matrix.inverse();
  require(matrix.allFinite() && inverse.allFinite(), what, " must be finite and invertible");
  return inverse;
}

Transform::Transform(int dims) : dims_(dims) {
  require(dims == 2 || dims == 3, "a transform is 2-D or 3-D, not ", dims, "-D");
  for (int i = 0; i <= dims; ++i) matrix_[i * (dims + 2)] = 1;
}

Transform::Transform(int dims, const double* matrix) : Transform(dims) {
  std::copy_n(matrix, (dims + 1) * (dims + 1), matrix_.begin());
}

Transform Transform::inverse() const {
  return to_transform(checked_inverse(to_matrix(*this), "a transform"), dims_);
}

Transform Transform::operator*(const Transform& first) const {
  require(first.dims_ == dims_, "a 2-D and a 3-D transform cannot be composed");
  return to_transform(to_matrix(*this) * to_matrix(first), dims_);
}

void Transform::apply(const double* source, double* target) const {
  Point point = Point::Zero();
  std::copy_n(source, dims_, point.data() + 3 - dims_);
  point = map_point(to_matrix(*this), point);
  std::copy_n(point.data() + 3 - dims_, dims_, target);
}

}  // namespace congeal
