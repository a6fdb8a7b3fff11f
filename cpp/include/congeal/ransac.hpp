#pragma once

#include "congeal/execution.hpp"
#include "congeal/points.hpp"

namespace congeal::points {

struct RansacOptions {
  /// By default a homography for 2-D points, and rigid for 3-D.
  std::optional<Model> model;
  /// How far a moved source point may lie from its target point.
  double threshold = 3;
  /// Null, or a number for each row that is higher for better matches.
  const double* quality = nullptr;
  /// Sampling stops once a better transform would have been drawn with this probability.
  double confidence = 0.999;
  std::int64_t max_iterations = 100'000;
  /// In seconds; 0 for none.
  double time_limit = 0;
  std::uint64_t seed = 0;
  Execution execution;
};

/// Fits a transform to matches of which many may be wrong. Row i of `source` matches row i of
/// `target`, and labels are not used.
Registration ransac(const PointsView& source, const PointsView& target,
                    const RansacOptions& options = {});

}  // namespace congeal::points
