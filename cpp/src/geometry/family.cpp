#include "geometry/family.hpp"

#include "congeal/lock.hpp"
#include "core/require.hpp"

namespace congeal {
namespace {

Matrix unit(int row, int col) {
  Matrix matrix = Matrix::Zero();
  matrix(row, col) = 1;
  return matrix;
}

}  // namespace

Family::Family(Model model, int dims, unsigned locked, const Matrix& axes)
    : model_(model), dims_(dims) {
  require(model != Model::homography || dims == 2,
          "model \"homography\" is for 2-D images; use \"affine\" for volumes");
  const int first = 3 - dims;
  const auto add = [&](Model needs, unsigned flag, const Matrix& generator) {
    if (model < needs) return;
    (locked & flag ? locked_ : generators_).push_back(axes * generator * axes.transpose());
  };
  // With `sign` -1 the rotations, and with 1 the shears.
  const auto add_pairs = [&](Model needs, unsigned flag_z, double sign) {
    for (int b = 2; b > first; --b) {
      for (int a = b - 1; a >= first; --a)
        add(needs, flag_z << (3 - a - b), unit(b, a) + sign * unit(a, b));
    }
  };
  Matrix scale = Matrix::Zero();
  for (int a = first; a < 3; ++a)
    add(Model::translation, lock::shift_z << a, unit(a, 3)), scale += unit(a, a);
  shift_size_ = size();
  add_pairs(Model::rigid, lock::rotation_z, -1);
  rigid_size_ = size();
  add(Model::similarity, lock::scale, scale);
  add(Model::affine, lock::stretch, unit(1, 1) - unit(2, 2));
  if (dims == 3) add(Model::affine, lock::stretch, unit(0, 0) - (unit(1, 1) + unit(2, 2)) / 2);
  add_pairs(Model::affine, lock::shear_z, 1);
  for (int a = first; a < 3; ++a) add(Model::homography, lock::perspective, unit(3, a));
}

Matrix exponential(const Matrix& log) {
  // Steps are small, so the plain series ends in a few terms.
  Matrix sum = Matrix::Identity() + log, term = log;
  for (int n = 2; term.squaredNorm() > 1e-24 && n < 64; ++n) {
    term = term * log * (1.0 / n);
    sum += term;
  }
  return sum;
}

Matrix Family::exp(const Parameters& weights) const {
  Matrix log = Matrix::Zero();
  for (int k = 0; k < weights.size(); ++k) log += weights[k] * generators_[k];
  return exponential(log);
}

Parameters Family::deviation(const Matrix& pose) const {
  const Matrix unit = pose / pose(3, 3);
  const Eigen::Matrix3d linear = unit.topLeftCorner<3, 3>(), inverse = linear.inverse();
  const Eigen::Matrix3d stretch = linear.transpose() * linear - inverse * inverse.transpose();
  Matrix log = linear_map(stretch / 4 + (linear - linear.transpose()) / 2);
  log.topRightCorner<3, 1>() = inverse * unit.topRightCorner<3, 1>();
  log.row(3) = unit.row(3);
  Parameters deviation(size());
  for (int k = 0; k < size(); ++k) {
    deviation[k] = log.cwiseProduct(generators_[k]).sum() / generators_[k].squaredNorm();
  }
  return deviation;
}

}  // namespace congeal
