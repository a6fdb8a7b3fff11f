#pragma once

#include "series/key.hpp"

namespace congeal::series {

/// A frame, the one next to it, and one far from it, all with rough poses.
struct Probe {
  const Item *frame, *neighbour, *distant;
};

/// How well far frames agree, as a share of how well neighbours do. Noise lowers both alike, so
/// this is near 1 unless the scene changes; and it is 1 if even neighbours do not clearly agree.
double persistence(const std::vector<Probe>& probes, const Frame& frame, const Family& rigid,
                   Job& job);

/// Where an item's view has its centre, in fields of view.
Point centre_of(const Item& item, const Frame& frame);

}  // namespace congeal::series
