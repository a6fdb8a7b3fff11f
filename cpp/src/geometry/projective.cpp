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

// The step moves (u, v) by A (u, v, 1) + (u, v) b . (u, v). Both rows of A have the same normal
// matrix, so they are eliminated, which leaves a 2 x 2 system for b.
Matrix HomographySums::fit() const {
  Matrix3d moments;
  moments << second_[0], product_, first_[0], product_, second_[1], first_[1], first_[0], first_[1],
      weight_;
  const Matrix3d inverse = moments.inverse();
  Eigen::Matrix<double, 3, 2> coupling[2];
  coupling[0] << third_[0], mixed_[0], mixed_[0], mixed_[1], second_[0], product_;
  coupling[1] << mixed_[0], mixed_[1], mixed_[1], third_[1], product_, second_[1];
  const auto gradient = [&](int a) { return Point(u_misses_[a], v_misses_[a], misses_[a]); };

  Eigen::Matrix2d reduced;
  reduced << fourth_[0], fourth_product_, fourth_product_, fourth_[1];
  Eigen::Vector2d right = radial_misses_;
  for (int a = 0; a < 2; ++a) {
    reduced -= coupling[a].transpose() * inverse * coupling[a];
    right -= coupling[a].transpose() * inverse * gradient(a);
  }
  const Eigen::Vector2d b = reduced.inverse() * right;

  Matrix3d step = Matrix3d::Identity();
  for (int a = 0; a < 2; ++a) step.row(a) += inverse * (gradient(a) - coupling[a] * b);
  step.row(2).head<2>() = -b;
  // Far from the origin a small step may change the sign of every depth; the centroid's keeps it.
  const double depth = 1 - b.dot(first_.matrix()) / weight_;
  return embedded(step / depth) * start_;
}

}  // namespace congeal::points
