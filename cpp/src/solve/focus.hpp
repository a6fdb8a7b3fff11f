#pragma once

#include "solve/samples.hpp"

namespace congeal {

/// The samples of the next finer level, of which `wanted` is the whole: only where there is
/// `information` (an array over the `coarser` samples), and only enough to hold about `share` of
/// it.
Samples focus(const Samples& coarser, const float* information, double share, const Image& wanted);

}  // namespace congeal
