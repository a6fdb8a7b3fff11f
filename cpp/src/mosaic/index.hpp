#pragma once

#include <cstdint>
#include <vector>

#include "core/parallel.hpp"

namespace congeal::mosaics {

/// For each descriptor of `length` bytes, the nearest that is found among those of other `groups`,
/// or -1. Each is compared with a few dozen others, so the time is nearly linear.
std::vector<int> nearest_elsewhere(const std::vector<std::uint8_t>& descriptors, int length,
                                   const std::vector<int>& groups, Job& job);

}  // namespace congeal::mosaics
