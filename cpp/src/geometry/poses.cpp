#include "geometry/poses.hpp"

#include <cmath>

namespace congeal {
namespace {

using Linear = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, 3, 3>;

// A linear map as rotation * axes * diag(stretches) * axes', in its own dimension.
struct Polar {
  Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity(), axes = rotation;
  Point stretches = Point::Ones();

  Polar(const Eigen::Matrix3d& map, int dims) {
    const Eigen::JacobiSVD<Linear, Eigen::NoQRPreconditioner> svd(
        map.bottomRightCorner(dims, dims), Eigen::ComputeFullU | Eigen::ComputeFullV);
    rotation.bottomRightCorner(dims, dims) = svd.matrixU();
    axes.bottomRightCorner(dims, dims) = svd.matrixV();
    stretches.tail(dims) = svd.singularValues();
    if (rotation.determinant() * axes.determinant() < 0) rotation.col(2) *= -1;
    rotation *= axes.transpose();
  }

  Eigen::Matrix3d stretch() const { return axes * stretches.asDiagonal() * axes.transpose(); }
};

}  // namespace

void PoseSum::add(const Matrix& pose, int dims) {
  Matrix unit = pose / pose(3, 3);
  if (dims == 2) unit(0, 0) = 1;
  const Eigen::Matrix3d linear = unit.topLeftCorner<3, 3>();
  const double log_scale = std::log(std::abs(linear.determinant())) / dims;
  count_ += 1;
  log_scale_ += log_scale;
  poses_ += unit;
  stretches_ += linear.transpose() * linear * std::exp(-2 * log_scale);
  origins_ -= linear.inverse() * unit.topRightCorner<3, 1>();
}

Matrix PoseSum::centring(const Family& family) const {
  if (count_ == 0) return Matrix::Identity();
  const int dims = family.dims();
  Eigen::Matrix3d linear = Eigen::Matrix3d::Identity();
  if (family.model() >= Model::affine) {
    Polar mean(stretches_ / count_, dims);
    mean.stretches = mean.stretches.array().rsqrt();
    mean.stretches.tail(dims) /= std::pow(mean.stretches.prod(), 1.0 / dims);
    linear = mean.stretch();
  }
  if (family.model() >= Model::similarity) linear.rightCols(dims) *= std::exp(-log_scale_ / count_);
  if (family.model() >= Model::rigid) {
    linear *= Polar(poses_.topLeftCorner<3, 3>() * linear, dims).rotation.transpose();
  }
  Matrix centring = translation(origins_ / count_) * linear_map(linear);
  centring.bottomLeftCorner<1, 3>() -= poses_.bottomLeftCorner<1, 3>() * linear / count_;
  return centring;
}

Matrix limit_pose(const Matrix& pose, int dims, double shift, double radians, double scale) {
  Matrix limited = pose / pose(3, 3);
  auto moved = limited.topRightCorner<3, 1>();
  if (moved.norm() > shift) moved *= shift / moved.norm();
  if (std::isinf(radians) && std::isinf(scale)) return limited;

  Polar polar(limited.topLeftCorner<3, 3>(), dims);
  Eigen::AngleAxisd turn(polar.rotation);
  const Point allowed = polar.stretches.cwiseMin(scale).cwiseMax(1 / scale);
  if (turn.angle() <= radians && allowed == polar.stretches) return limited;
  turn.angle() = std::min(turn.angle(), radians);
  polar.stretches = allowed;
  limited.block(3 - dims, 3 - dims, dims, dims) =
      (turn * polar.stretch()).bottomRightCorner(dims, dims);
  return limited;
}

Matrix without(const Matrix& pose, const std::vector<Matrix>& locked, int dims) {
  if (locked.empty()) return pose;
  Matrix parts = pose / pose(3, 3);
  Polar polar(parts.topLeftCorner<3, 3>(), dims);
  const Eigen::AngleAxisd turn(polar.rotation);
  polar.stretches = polar.stretches.array().log();
  parts.topLeftCorner<3, 3>() =
      polar.stretch() + Eigen::Matrix3d::Identity().colwise().cross(-turn.angle() * turn.axis());
  for (const Matrix& generator : locked)
    parts -= generator * (parts.cwiseProduct(generator).sum() / generator.squaredNorm());
  Matrix log = Matrix::Zero();
  log.topLeftCorner<3, 3>() = parts.topLeftCorner<3, 3>() / 2;
  const Matrix linear = exponential(log - log.transpose()) * exponential(log + log.transpose());
  parts.topLeftCorner<3, 3>() = linear.topLeftCorner<3, 3>();
  return parts;
}

}  // namespace congeal
