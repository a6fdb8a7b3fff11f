#pragma once

#include "cloud/cloud.hpp"
#include "cloud/freedom.hpp"
#include "core/deadline.hpp"

namespace congeal::points {

/// Two clouds, level against level. Poses here map the source's working frame to the target's.
class Pairing {
 public:
  /// The target's `skip` finest levels are left out.
  Pairing(const Cloud& source_cloud, const Cloud& target_cloud, Model what, unsigned lock = 0,
          int skip = 0);

  int dims() const { return source_.dims; }
  int levels() const;
  const Surface& source(int level) const { return source_.levels[level]; }
  const Surface& target(int level) const { return target_.levels[level + skip_]; }
  /// The number of points in the smaller of those.
  int size(int level) const { return std::min(source(level).size(), target(level).size()); }
  /// The coarsest level with at least so many, or else the finest.
  int level_with(int in_2d, int in_3d) const;
  /// Of the rougher set, on one level or on its smoothest.
  double roughness(int level) const {
    return std::max(source(level).usual_roughness, target(level).usual_roughness);
  }
  double roughness() const { return std::max(source_.roughness(), target_.roughness()); }
  /// Whether the points lie on surfaces (curves, in 2-D), so that normals mean something.
  bool are_surfaces() const { return roughness() < 0.25; }
  /// The same clouds, the other way round.
  Pairing reversed() const { return {target_, source_, model}; }

  Matrix to_working(const Matrix& given) const;
  Matrix to_given(const Matrix& working) const;
  /// The target's working unit, in the caller's units.
  double unit() const { return target_.placement.unit; }
  /// A rigid pose or similarity, less any shift or turn that the motion does not allow.
  Matrix allowed(const Matrix& pose) const;
  /// The centre and radius of the source, unmoved.
  const Pivot& body() const { return body_; }
  Pivot pivot(const Matrix& pose) const;

  /// The result at `pose`, but for its status. `tolerance` is in the caller's units, or 0 for two
  /// voxels.
  Registration report(const Matrix& pose, const Curvature& curvature, double tolerance,
                      Job& job) const;

  const Model model;
  const std::vector<int> free;

 private:
  const Cloud &source_, &target_;
  int skip_;
  Pivot body_;
};

}  // namespace congeal::points
