#pragma once

#include "congeal/parts.hpp"
#include "series/track.hpp"

namespace congeal::series {

/// Cuts tracked frames into runs that one template can serve: in each the view moves by less than
/// half of itself, and the scene stays the same. Where it keeps changing, a run is one frame.
/// Frames with no detail are in none. `is_all` says that the series has no other frames.
std::vector<Indices> cut_into_runs(const Shard& shard, const std::vector<Tie>& ties,
                                   std::optional<int> reference, bool is_all, const Frame& frame,
                                   const Family& rigid, Job& job);

}  // namespace congeal::series
