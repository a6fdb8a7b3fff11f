#pragma once

#include "core/parallel.hpp"
#include "fuse/sheet.hpp"

namespace congeal::blending {

struct Seams {
  /// For each cell, the sheet that supplies its detail; -1 if none is present.
  std::vector<int> owner;
  /// Whether two or more have all of its pixels.
  std::vector<bool> shared;
};

/// Divides the canvas along lines where the sheets agree, away from their edges.
Seams find_seams(const std::vector<Sheet>& sheets, const Cells& cells, Job& job);

}  // namespace congeal::blending
