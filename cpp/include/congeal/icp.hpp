#pragma once

#include <memory>

#include "congeal/execution.hpp"
#include "congeal/points.hpp"

namespace congeal::points {

/// Which of the thinned source's points are matched.
enum class Sampling {
  all,
  random,   ///< `samples` of them.
  normals,  ///< `samples` of them, spread evenly over the directions of their normals.
};

enum class Matching {
  one_way,  ///< Each source point to its nearest target point.
  two_way,  ///< Those, and each target point to its nearest source point.
};

/// How a pair's weight falls with its error, whose scale is measured at each step.
enum class Weighting { uniform, huber, cauchy };

enum class Metric {
  point,  ///< The distance between the points (Besl and McKay 1992).
  plane,  ///< The distance to the target's tangent plane (Chen and Medioni 1992).
  gicp,   ///< The distance between both tangent planes (Segal, Haehnel and Thrun 2009).
};

enum class Minimiser {
  gauss_newton,
  levenberg_marquardt,  ///< Damps a step that would raise the error.
};

/// Parameters that keep their starting value, along the target's axes. Combine them with |.
enum Lock : unsigned {
  lock_x = 1,
  lock_y = 2,
  lock_z = 4,
  lock_rx = 8,
  lock_ry = 16,
  lock_rz = 32,
  lock_gravity = lock_rx | lock_ry,
  lock_planar = lock_gravity | lock_z,
};

struct IcpOptions {
  Model model = Model::rigid;
  unsigned lock = 0;
  /// Both sets are thinned to voxels of this side. By default it comes from the data; with 0 only
  /// duplicates are dropped.
  std::optional<double> voxel_size;

  Sampling sampling = Sampling::all;
  int samples = 2000;
  Matching matching = Matching::one_way;
  Weighting weighting = Weighting::cauchy;
  /// Pairs farther apart are rejected; with 0 the limit shrinks from level to level.
  double max_distance = 0;
  /// This share of the remaining pairs, the farthest apart, is rejected too.
  double trim = 0;
  Metric metric = Metric::gicp;
  Minimiser minimiser = Minimiser::gauss_newton;

  /// Whether to start on coarser voxels.
  bool coarse_to_fine = true;
  /// At each level.
  int max_iterations = 100;
  /// In seconds; 0 for none.
  double time_limit = 0;
  std::uint64_t seed = 0;
  Execution execution;
};

class Cloud;

/// A target that is thinned and indexed once. It keeps no view of the caller's points, and any
/// number of threads may use it at once.
class Target {
 public:
  explicit Target(const PointsView& points, std::optional<double> voxel_size = {},
                  const Execution& execution = {});

  int dims() const;
  /// 0 if only duplicates were dropped.
  double voxel_size() const;

 private:
  friend Registration icp(const PointsView&, const Target&, const std::optional<Transform>&,
                          const IcpOptions&);
  std::shared_ptr<const Cloud> cloud_;
  bool chosen_;  ///< Whether the voxel size came from the data.
};

/// Refines `init`, by default the identity, by iterative closest points.
Registration icp(const PointsView& source, const PointsView& target,
                 const std::optional<Transform>& init = {}, const IcpOptions& options = {});
/// The voxel size is the target's or, if that came from the data, the multiple that suits `source`.
Registration icp(const PointsView& source, const Target& target,
                 const std::optional<Transform>& init = {}, const IcpOptions& options = {});

}  // namespace congeal::points
