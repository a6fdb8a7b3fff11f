#include "geometry/projective.hpp"

namespace congeal::points {
namespace {

using Eigen::Matrix3d;

Matrix embedded(const Matrix3d& homography) {
  Matrix pose = Matrix::Identity();
  pose.bottomRightCorner<3, 3>() = homography;
  return pose;
}

}  // namespace

Matrix AffineSums::fit(int dims) const {
  const Point source = sources_ / weight_, target = targets_ / weight_;
  Matrix3d squares = squares_ - source * sources_.transpose();
  Matrix3d products = products_ - target * sources_.transpose();
  if (dims == 2) squares(0, 0) = products(0, 0) = 1;
  const Matrix3d linear = products * squares.inverse();
  Matrix pose = linear_map(linear);
  pose.topRightCorner<3, 1>() = target - linear * source;
  return pose;
}

// With p and q homogeneous, H is the sum over the first three points of q l' times a factor, where
// l is the line through the other two p, and the factors make the fourth point fit.
Matrix homography_through(const Point (&source)[4], const Point (&target)[4]) {
  const auto lifted = [](const Point& point) { return Point(point[1], point[2], 1); };
  Matrix3d homography = Matrix3d::Zero();
  for (int a = 0; a < 3; ++a) {
    const int b = (a + 1) % 3, c = (a + 2) % 3;
    const Point line = lifted(source[b]).cross(lifted(source[c]));
    const double area = lifted(target[b]).cross(lifted(target[c])).dot(lifted(target[3]));
    const double factor = area / (line.dot(lifted(source[3])) * line.dot(lifted(source[a])));
    homography.noalias() += factor * lifted(target[a]) * line.transpose();
  }
  return embedded(homography / homography.row(2).dot(lifted(source[3])));
}

// The step is a homography near the identity, which moves (u, v) by A (u, v, 1) + (u, v) t . (u,
// v). Both rows of A have the same normal matrix, and eliminating them leaves two equations for t.
Matrix improved_homography(const Matrix& start, const Moments<double>& moments) {
  using M = Moments<double>;
  const double* s = moments.sums;
  Matrix3d normal;
  normal << s[M::uu], s[M::uv], s[M::u], s[M::uv], s[M::vv], s[M::v], s[M::u], s[M::v], s[M::n];
  const Matrix3d inverse = normal.inverse();
  Eigen::Matrix<double, 3, 2> coupling[2];
  coupling[0] << s[M::uuu], s[M::uuv], s[M::uuv], s[M::uvv], s[M::uu], s[M::uv];
  coupling[1] << s[M::uuv], s[M::uvv], s[M::uvv], s[M::vvv], s[M::uv], s[M::vv];
  const Point gradient[] = {{s[M::ua], s[M::va], s[M::a]}, {s[M::ub], s[M::vb], s[M::b]}};

  Eigen::Matrix2d reduced;
  reduced << s[M::ruu], s[M::ruv], s[M::ruv], s[M::rvv];
  Eigen::Vector2d right(s[M::uc], s[M::vc]);
  for (int row = 0; row < 2; ++row) {
    const Eigen::Matrix<double, 2, 3> solved = coupling[row].transpose() * inverse;
    reduced -= solved * coupling[row], right -= solved * gradient[row];
  }
  const Eigen::Vector2d tilt = reduced.inverse() * right;

  Matrix3d step = Matrix3d::Identity();
  for (int row = 0; row < 2; ++row) {
    step.row(row) += inverse * (gradient[row] - coupling[row] * tilt);
  }
  step.row(2).head<2>() = -tilt;
  // The centroid keeps its depth, so that the depths stay positive and near 1.
  return embedded(step / step.row(2).dot(normal.col(2) / s[M::n])) * start;
}

}  // namespace congeal::points
