#pragma once

#include "blend/overlaps.hpp"

namespace congeal::blending {

/// Sets every layer's gain in one channel, so that its overlaps agree.
void find_gains(std::vector<Layer>& layers, const Overlaps& overlaps, int channel);

}  // namespace congeal::blending
