// Congealing of items that are all at hand, to one template.
#pragma once

#include "joint/shard.hpp"

namespace congeal {

/// As `congeal`, with every item in every sweep. The inputs have been checked.
CongealResult fit_together(const std::vector<ImageView>& items, const CongealOptions& options);

/// The same on the template's `grid`, and from the given starts even for scans.
CongealResult fit_onto(const Grid& grid, const std::vector<ImageView>& items,
                       const CongealOptions& options, Job& job);

/// The same for items that have been placed in `frame`.
CongealResult fit_shard(Shard& shard, const Frame& frame, CongealOptions options, Job& job);

}  // namespace congeal
