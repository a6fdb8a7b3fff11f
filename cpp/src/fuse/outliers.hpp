#pragma once

#include "fuse/suspects.hpp"

namespace congeal {

/// Replaces the pixels that stand out from the other layers by the mean of those, and makes missing
/// the regions in which a layer shows something of its own. `stacks` are the channels of `frames`.
/// Returns the share of each frame's pixels that went.
std::vector<double> reject_outliers(const std::vector<Stack>& stacks, std::vector<Image>& frames,
                                    const Tolerance& tolerance, Job& job);

}  // namespace congeal
