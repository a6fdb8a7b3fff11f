#pragma once

#include "congeal/execution.hpp"
#include "congeal/points.hpp"

namespace congeal::points {

struct RegisterOptions {
  Method method = Method::automatic;
  Model model = Model::rigid;
  /// How far a matched point may lie from its partner once aligned; 0 to choose from the data.
  double tolerance = 0;
  /// Scans are searched thinned to voxels of this side; 0 to choose from the data.
  double voxel_size = 0;
  /// For the exhaustive method: the subset of this size with the least error. With 0, the largest
  /// subset within the tolerance.
  int size = 0;
  /// In seconds; 0 for none.
  double time_limit = 0;
  std::uint64_t seed = 0;
  Execution execution;
};

/// Finds the pose that lays `source` on `target`, from no start.
Registration register_points(const PointsView& source, const PointsView& target,
                             const RegisterOptions& options = {});

/// Finds up to `count` copies of `source` in `target` by Hough voting, best first. All are ok,
/// unless the time limit ended the search: then the last has that status.
std::vector<Registration> find_instances(const PointsView& source, const PointsView& target,
                                         int count, const RegisterOptions& options = {});

}  // namespace congeal::points
