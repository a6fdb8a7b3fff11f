// How much brighter one image is than another, where both show the same cells.
#pragma once

#include "blend/layer.hpp"

namespace congeal::blending {

struct Reading {
  int cell;
  /// Of the first image's mean over the second's, and their sum.
  float log_ratio, weight;
};

struct Overlap {
  int a, b;
  /// Spread evenly over it, and enough to show their own scatter.
  std::vector<Reading> readings;
};
using Overlaps = std::vector<Overlap>;

/// In one channel. Each cell is compared with the last image that showed it, so the work is linear
/// however many images overlap. Cells that may be clipped are left out.
Overlaps compare(const std::vector<Layer>& layers, const Cells& cells, int channel);

}  // namespace congeal::blending
