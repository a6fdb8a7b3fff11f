// Frames in order, whose scene may drift out of view or slowly turn into another.
#pragma once

#include "congeal/parts.hpp"
#include "core/parallel.hpp"

namespace congeal {

/// Aligns consecutive frames, onto `grid`. The part has ends if it is `to_be_joined` to others.
Part fit_stretch(const std::vector<ImageView>& frames, const Grid& grid,
                 const CongealOptions& options, bool to_be_joined, Job& job);

/// Brings the frames of `result`, which are as their parts left them, into one frame.
void join_stretches(const std::vector<Part>& parts, const CongealOptions& options,
                    CongealResult& result);

}  // namespace congeal
