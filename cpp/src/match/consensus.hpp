// RANSAC on given matches: source[i] with target[i].
#pragma once

#include "congeal/ransac.hpp"
#include "match/ransac.hpp"
#include "spatial/coordinates.hpp"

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
  std::int64_t iterations = 0;
};

/// The points must be finite, and 2-D ones have 0 as their first coordinate.
Consensus find_consensus(const std::vector<Point>& source, const std::vector<Point>& target,
                         const ConsensusOptions& options, Job& job, const Deadline& deadline);
Consensus find_consensus(const Coordinates& source, const Coordinates& target,
                         const ConsensusOptions& options, Job& job, const Deadline& deadline);

}  // namespace congeal::points
