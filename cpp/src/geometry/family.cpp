#include "geometry/family.hpp"

#include "core/require.hpp"

namespace congeal {
namespace {

Matrix unit(int row, int col) {
  Matrix matrix = Matrix::Zero();
  matrix(row, col) = 1;
  return matrix;
}

}  // namespace

Family::Family(Model model, int dims) : model_(model), dims_(dims) {
  require(model != Model::homography || dims == 2,
          "model \"homography\" is for 2-D images; use \"affine\" for volumes");
  const int first = 3 - dims;
  const auto add = [&](Model needs, const Matrix& generator) {
    if (model >= needs) generators_.push_back(generator);
  };
  const auto for_axis_pairs = [&](auto body) {
    for (int b = 2; b > first; --b) {
      for (int a = b - 1; a >= first; --a) body(a, b);
    }
  };
  Matrix scale = Matrix::Zero();
  for (int a = first; a < 3; ++a) add(Model::translation, unit(a, 3)), scale += unit(a, a);
  for_axis_pairs([&](int a, int b) { add(Model::rigid, unit(b, a) - unit(a, b)); });
  add(Model::similarity, scale);
  add(Model::affine, unit(1, 1) - unit(2, 2));
  if (dims == 3) add(Model::affine, unit(0, 0) - (unit(1, 1) + unit(2, 2)) / 2);
  for_axis_pairs([&](int a, int b) { add(Model::affine, unit(b, a) + unit(a, b)); });
  for (int a = first; a < 3; ++a) add(Model::homography, unit(3, a));
}

Matrix Family::exp(const Parameters& weights) const {
  Matrix log = Matrix::Zero();
  for (int k = 0; k < weights.size(); ++k) log += weights[k] * generators_[k];
  // Steps are small, so the plain series ends in a few terms.
  Matrix sum = Matrix::Identity() + log, term = log;
  for (int n = 2; term.squaredNorm() > 1e-24 && n < 64; ++n) {
    term = term * log * (1.0 / n);
    sum += term;
  }
  return sum;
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
