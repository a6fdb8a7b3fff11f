#pragma once

#include "cloud/surface.hpp"
#include "congeal/icp.hpp"

namespace congeal::points {

/// The indices, ascending, of `count` of the points.
std::vector<int> sample(const Surface& surface, Sampling sampling, int count, std::uint64_t seed);

}  // namespace congeal::points
