#pragma once

#include "blend/layer.hpp"

namespace congeal::blending {

/// Sets every layer's gain in one channel, so that the overlaps agree.
void find_gains(std::vector<Layer>& layers, const Cells& cells, int channel);

}  // namespace congeal::blending
