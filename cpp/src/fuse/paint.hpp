#pragma once

#include "core/parallel.hpp"
#include "fuse/sheet.hpp"

namespace congeal::blending {

/// Fills the output with the sheets' pixels, under their gains, offsets and weights.
void paint(const std::vector<Sheet>& sheets, const Cells& cells, PixelType type,
           const WarpOutput& output, double fill, Job& job);

}  // namespace congeal::blending
