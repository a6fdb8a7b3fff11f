#pragma once

#include "blend/layer.hpp"
#include "core/parallel.hpp"

namespace congeal::blending {

struct Seams {
  /// For each cell, the layer that supplies its detail; -1 if none is present.
  std::vector<int> owner;
  /// Whether two or more have all of its pixels.
  std::vector<bool> shared;
};

/// Divides the canvas along lines where the layers agree, away from their edges.
Seams find_seams(const std::vector<Layer>& layers, const Cells& cells, Job& job);

}  // namespace congeal::blending
