#pragma once

#include "core/parallel.hpp"
#include "fuse/layer.hpp"

namespace congeal::blending {

/// Fills the output with the layers' pixels, under their gains, offsets and weights.
void paint(const std::vector<Layer>& layers, const Cells& cells, PixelType type,
           const WarpOutput& output, double fill, Job& job);

}  // namespace congeal::blending
