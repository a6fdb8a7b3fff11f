#pragma once

#include "congeal/compound.hpp"
#include "fuse/stack.hpp"

namespace congeal {

/// Smooths the mean, which must have no missing pixel, as far as the frames' residuals from it stay
/// uncorrelated.
void smooth_to_independence(Merged& merged, const CompoundOptions& options, Job& job);

}  // namespace congeal
