#pragma once

#include "match/consensus/matches.hpp"

namespace congeal::points {

/// Whether the inliers of a pose are more than chance explains, and fix it. They are rows of the
/// set, in rising order.
Status judge_consensus(const MatchSet& set, const Matrix& pose, const std::vector<int>& inliers,
                       double rmse);

/// Why no pose was found: the matches are too flat to fix any, or none agree.
Status judge_failure(const MatchSet& set);

}  // namespace congeal::points
