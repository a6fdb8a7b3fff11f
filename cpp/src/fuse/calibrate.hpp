#pragma once

#include "fuse/stack.hpp"

namespace congeal {

/// Brings the layers to their mean gain and offset, drops those that repeat another, and weights
/// the rest by their noise. What the data cannot tell from equal stays exactly equal. A `speckled`
/// stack has no offsets. Returns the gains that the layers which remain had.
std::vector<double> calibrate(Stack& stack, bool speckled, Job& job);

}  // namespace congeal
