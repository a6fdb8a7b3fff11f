#pragma once

#include "blend/layer.hpp"
#include "core/parallel.hpp"

namespace congeal::blending {

/// Fills the output with the layers' pixels, under their gains, offsets and weights.
void paint(const std::vector<Layer>& layers, const Cells& cells, PixelType type,
           const WarpOutput& output, double fill, Job& job);

}  // namespace congeal::blending
