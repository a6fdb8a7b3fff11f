#include "mosaic/cell.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"

namespace congeal::mosaics {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;

// All lengths are in the level's pixels. This blur makes linear interpolation exact enough, and
// leaves noise that about so many neighbours share.
constexpr double kBlur = 0.8, kRedundancy = 6;
constexpr int kRoomToMove = 5, kFewestPixels = 40;
// What interpolation and the images' own flaws leave, however little noise there is.
constexpr double kLeastError = 0.02;
// Each image's gradient and values, then ones, rows and columns.
constexpr int kColumns = 9;

// A blurred box of a level. The image's outermost pixels, whose blur is lopsided, are missing.
Image smooth(const Sheet& sheet, int level, const Lattice& around, int margin) {
  const Lattice& whole = sheet.lattice(level);
  const Box box = whole.cover(around, margin);
  Image image = blur(sheet.grey(level, box), kBlur);
  const int rows = box.shape[1], cols = box.shape[2];
  Eigen::Map<Eigen::ArrayXXf> pixels(image.channel(0), cols, rows);
  if (box.corner[1] == 0) pixels.col(0) = NAN;
  if (box.corner[2] == 0) pixels.row(0) = NAN;
  if (box.corner[1] + rows == whole.shape[1]) pixels.col(rows - 1) = NAN;
  if (box.corner[2] + cols == whole.shape[2]) pixels.row(cols - 1) = NAN;
  return image;
}

}  // namespace

struct Cell::Step {
  Vector2d shift = Vector2d::Zero();
  Matrix2d information = Matrix2d::Zero();
  double pixels = 0, common = 0, energy = 0;
  /// Of the two images, along the rows and columns.
  Vector2d slopes[2] = {Vector2d::Zero(), Vector2d::Zero()};
};

Cell::Cell(const Sheet& source, int source_level, const Box& box, const Sheet& target,
           int target_level, const Matrix& target_from_source)
    : lattice_(source.lattice(source_level).crop(box)),
      centre_(middle_of(box.shape)),
      moving_(smooth(target, target_level,
                     {box.shape, target_from_source * lattice_.frame_from_index}, kRoomToMove)) {
  const Image part = smooth(source, source_level, lattice_, 2);
  const int cols = (box.shape[2] + kernels::kBlock - 1) / kernels::kBlock * kernels::kBlock;
  lattice_.shape[2] = cols;
  const std::ptrdiff_t size = lattice_.size();
  for (Buffer* one : {&values_, &weight_, &spare_}) *one = Buffer(size);
  columns_ = Buffer(size * kColumns), fixed_weight_ = Buffer(size, 1);
  const Point corner =
      map_point(part.lattice.frame_from_index.inverse() * lattice_.frame_from_index, Point::Zero());
  fixed_ = Buffer(size, NAN);
  for (int row = 0; row < box.shape[1]; ++row) {
    std::copy_n(part.channel(0) + (row + int(corner[1])) * part.lattice.shape[2] + int(corner[2]),
                box.shape[2], &fixed_[row * cols]);
    float* ramps = &columns_[7 * size + row * cols];
    for (int col = 0; col < cols; ++col)
      ramps[col] = float(row - box.shape[1] / 2), ramps[size + col] = float(col - cols / 2);
  }
  differentiate(fixed_.data(), 0, fixed_weight_.data());
}

void Cell::differentiate(const float* values, int first_column, float* weight) {
  float shifts[2][4][4] = {};
  shifts[0][1][3] = shifts[1][2][3] = 1;
  const std::ptrdiff_t size = lattice_.size();
  kernels::get().steepest_descent(values, lattice_.shape.data(), 0, lattice_.shape[1],
                                  &shifts[0][0][0], {&columns_[first_column * size], size, 4},
                                  spare_.data(), weight);
}

// One Gauss-Newton step along the mean of the two gradients. The Hessian is the product of one with
// the other, in which noise cancels.
Cell::Step Cell::step(const Matrix& target_from_cell) {
  const int size = int(lattice_.size());
  sample(moving_, 0, moving_.lattice.frame_from_index.inverse() * target_from_cell, lattice_.shape,
         NAN, values_.data());
  std::copy_n(fixed_weight_.data(), size, weight_.data());
  differentiate(values_.data(), 3, weight_.data());
  Eigen::Matrix<double, kColumns, kColumns> sums;
  kernels::get().gram({columns_.data(), size, kColumns}, weight_.data(), size, sums.data());

  // Take out a plane, since shading differs from one side of a tile to the other, then a gain.
  const double pixels = sums(6, 6);
  if (pixels < kFewestPixels) return {};
  const Eigen::Matrix3d spread =
      sums.bottomRightCorner<3, 3>() + 1e-6 * Eigen::Matrix3d::Identity();
  const Eigen::Matrix<double, 3, 6> planes = spread.inverse() * sums.bottomLeftCorner<3, 6>();
  Eigen::Matrix<double, 6, 6> gram =
      sums.topLeftCorner<6, 6>() - sums.topRightCorner<6, 3>().lazyProduct(planes);
  constexpr double kRounding = 1e-6;
  if (!(gram(2, 2) > kRounding * sums(2, 2) && gram(5, 5) > kRounding * sums(5, 5))) return {};
  const double gain = std::sqrt(gram(2, 2) / gram(5, 5));
  gram.rightCols<3>() *= gain, gram.bottomRows<3>() *= gain;
  const Matrix2d cross = (gram.block<2, 2>(0, 3) + gram.block<2, 2>(3, 0)) / 2;
  Matrix2d own = (gram.block<2, 2>(0, 0) + gram.block<2, 2>(3, 3)) / 2;
  Step found;
  found.slopes[0] = planes.block<2, 1>(1, 2), found.slopes[1] = planes.block<2, 1>(1, 5);
  found.pixels = pixels, found.common = cross.trace(), found.energy = own.trace();
  if (!(found.energy > kRounding * gram(2, 2))) return {};
  own.diagonal().array() += 1e-3 * found.energy;  // Even a clean edge slides along itself.
  const Eigen::Matrix<double, 6, 1> residual = gram.col(2) - gram.col(5);
  const Vector2d pull = (residual.head<2>() + residual.segment<2>(3)) / 2;
  const double variance = std::max(residual[2] - residual[5], 0.0) / pixels * kRedundancy;

  // Along each of these directions, `share` of the detail is common to both images.
  const Matrix2d root = own.llt().matrixL(), unroot = root.inverse();
  Eigen::SelfAdjointEigenSolver<Matrix2d> shares;
  shares.computeDirect(unroot * cross * unroot.transpose());
  const double chance = 2.5 * std::sqrt(kRedundancy / pixels);
  for (int k = 0; k < 2; ++k) {
    const double share = shares.eigenvalues()[k];
    if (!(share > chance)) continue;
    const Vector2d move = unroot.transpose() * shares.eigenvectors().col(k);
    const Vector2d across = root * shares.eigenvectors().col(k);
    const double error = variance * (1 + share) / 2 / (share * share - chance * chance);
    found.shift += move * (move.dot(pull) / share);
    found.information +=
        across * across.transpose() / (error + kLeastError * kLeastError * across.squaredNorm());
  }
  return found;
}

// As `agreement` has it, along one direction, between `values_` and `spare_`.
double Cell::evidence(int stride) const {
  double sums[5];
  kernels::get().compare_detail(values_.data(), nullptr, spare_.data(), nullptr, weight_.data(),
                                stride, int(lattice_.size()), sums);
  if (!(sums[1] * sums[2] > 0 && sums[3] > 0)) return 0;
  const double shared = EIGEN_PI / -std::log(std::clamp(sums[4] / sums[3], 0.05, 0.999));
  const double unexplained = 1.01 - sums[0] * sums[0] / (sums[1] * sums[2]);
  return sums[0] / std::sqrt(sums[3] * shared * unexplained);
}

Cell::View Cell::look(const Matrix& target_from_source) {
  constexpr int kMostSteps = 4;
  constexpr double kLongestStep = 1, kSmallStep = 0.15, kSignificant = 9;
  Matrix pose = target_from_source * lattice_.frame_from_index;
  Step last = step(pose);
  View view;
  if (last.pixels == 0) return view;
  view.pixels = last.pixels, view.common = last.common, view.energy = last.energy;
  const auto array = [&](float* data) { return Eigen::Map<Eigen::ArrayXf>(data, lattice_.size()); };
  const auto flatten = [&](Buffer& from, const Vector2d& slope, Buffer& to) {
    array(to.data()) = array(from.data()) -
                       float(slope[0]) * array(&columns_[7 * lattice_.size()]) -
                       float(slope[1]) * array(&columns_[8 * lattice_.size()]);
  };
  flatten(fixed_, last.slopes[0], spare_), flatten(values_, last.slopes[1], values_);
  const int cols = lattice_.shape[2];
  view.evidence << evidence(1), evidence(cols), evidence(cols - 1), evidence(cols + 1);

  for (int steps = 1;; ++steps) {
    const double length = last.shift.norm();
    const Vector2d shift = last.shift * (kLongestStep / std::max(length, kLongestStep));
    pose = pose * translation({0, shift[0], shift[1]});
    if (length < kSmallStep || shift.dot(last.information * shift) < kSignificant) break;
    if (steps == kMostSteps) return view;
    last = step(pose);
  }
  const Point target = map_point(pose, centre_);
  Matrix2d slope;
  for (int a = 0; a < 2; ++a)
    slope.col(a) = (map_point(pose, centre_ + Point::Unit(a + 1)) - target).tail<2>();
  const Matrix2d back = slope.inverse();
  view.tie = {map_point(lattice_.frame_from_index, centre_), target,
              back.transpose() * last.information * back};
  return view;
}

}  // namespace congeal::mosaics
