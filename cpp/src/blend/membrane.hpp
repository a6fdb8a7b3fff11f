#pragma once

#include "blend/seams.hpp"

namespace congeal::blending {

/// The `mix` of one layer. Its offsets meet the neighbours half way along the seams, and vary
/// smoothly between. They draw on the seams alone, so what moved elsewhere leaves no ghost.
Image find_mix(const std::vector<Layer>& layers, int index, const Cells& cells, const Seams& seams);

}  // namespace congeal::blending
