#pragma once

#include "congeal/icp.hpp"
#include "geometry/matrix.hpp"

namespace congeal::points {

/// A small change of pose, in the target's frame: three shifts, three turns and the log of the
/// scale.
using Step = Eigen::Matrix<double, 7, 1>;
using Curvature = Eigen::Matrix<double, 7, 7>;

/// What a step turns and scales about, and how far from there the points lie.
struct Pivot {
  Point centre;
  double radius;

  /// Parameters times these are about how far they move the points.
  Step levers() const { return (Step() << 1, 1, 1, radius, radius, radius, radius).finished(); }

  Matrix pose_of(const Step& step, int dims) const {
    const Point turn = step.segment<3>(3);
    Eigen::Matrix3d linear = Eigen::AngleAxisd(turn.norm(), turn.normalized()).toRotationMatrix();
    linear.bottomRows(dims) *= std::exp(step[6]);
    return translation(centre + step.head<3>()) * linear_map(linear) * translation(-centre);
  }
};

/// The parameters of a step that may change.
inline std::vector<int> free_parameters(Model model, int dims, unsigned lock = 0) {
  // In 2-D, x and y are the last two axes, and rz turns about the first.
  if (dims == 2) lock = 1 | (lock & (lock_x | lock_y)) << 1 | (lock & lock_rz) >> 2 | 16 | 32;
  if (model == Model::translation) lock |= 8 | 16 | 32;
  if (model == Model::rotation) lock |= 1 | 2 | 4;
  if (model != Model::similarity) lock |= 64;
  std::vector<int> free;
  for (int k = 0; k < Step::SizeAtCompileTime; ++k) {
    if (!(lock >> k & 1)) free.push_back(k);
  }
  return free;
}

/// 1 for each of those, and 0 for the rest.
inline Step mask_of(const std::vector<int>& free) {
  Step mask = Step::Zero();
  for (const int k : free) mask[k] = 1;
  return mask;
}

/// The scale of a similarity.
inline double scale_of(const Matrix& pose) { return pose.col(2).head<3>().norm(); }

}  // namespace congeal::points
