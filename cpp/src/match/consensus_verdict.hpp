#pragma once

#include "match/consensus_matches.hpp"

namespace congeal::points {

/// Whether the inliers of a pose are more than chance explains, and fix it. They are rows of the
/// set, in rising order; if there are none, the pose is not read.
Status judge_consensus(const MatchSet& set, const Matrix& pose, const std::vector<int>& inliers,
                       double rmse);

}  // namespace congeal::points
