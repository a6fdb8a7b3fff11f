// RANSAC on given matches: source[i] with target[i].
#pragma once

#include <numeric>

#include "match/ransac.hpp"
#include "spatial/rows.hpp"

namespace congeal::points {

struct ConsensusOptions {
  Model model = Model::rigid;
  int dims = 3;
  /// How far a moved source point may lie from its target point.
  double threshold = 0;
  /// Whether the rows are best first. More samples are then drawn from the early ones.
  bool ordered = false;
  Draws draws;
};

struct Consensus {
  /// The identity if there are no inliers.
  Matrix pose = Matrix::Identity();
  /// The rows within the threshold under that pose, in rising order.
  std::vector<int> inliers;
  double rmse = NAN;
  /// Ok if the inliers are more than chance explains, and fix the pose.
  Status status = Status::no_match;
};

/// On some of the views' rows, which must be finite. The inliers are places in `rows`.
Consensus find_consensus(const PointsView& source, const PointsView& target,
                         const std::vector<int>& rows, const ConsensusOptions& options, Job& job,
                         const Deadline& deadline);
/// On all the points, of which 2-D ones have 0 as their first coordinate.
template <class Points>
Consensus find_consensus(const Points& source, const Points& target,
                         const ConsensusOptions& options, Job& job, const Deadline& deadline) {
  std::vector<int> rows(source.size());
  std::iota(rows.begin(), rows.end(), 0);
  return find_consensus(view_of(source, options.dims), view_of(target, options.dims), rows, options,
                        job, deadline);
}

}  // namespace congeal::points
