// The frame of a finished fit, which any common transform may change.
#pragma once

#include "congeal/congeal.hpp"
#include "geometry/matrix.hpp"

namespace congeal {

/// The gauge that leaves the items that are ok with no mean motion from their starts.
Matrix mean_pose(const Alignments& fit, const CongealOptions& options);

/// Moves the output's frame, and the funnel's, by `gauge`. Blank items stay at their starts.
void reframe(const Matrix& gauge, CongealResult& result);
void reframe(const Matrix& gauge, Funnel& funnel);

}  // namespace congeal
