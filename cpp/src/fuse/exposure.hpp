#pragma once

#include "fuse/sheet.hpp"

namespace congeal::blending {

/// Sets every sheet's gain in one channel, so that the overlaps agree.
void find_gains(std::vector<Sheet>& sheets, const Cells& cells, int channel);

}  // namespace congeal::blending
