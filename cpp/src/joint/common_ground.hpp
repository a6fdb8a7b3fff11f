#pragma once

#include "congeal/congeal.hpp"
#include "core/parallel.hpp"

namespace congeal {

/// A mask of where the items, as they start, have most of their edges in common: on objects of one
/// kind, and not on their surroundings. It is empty if no place stands out.
std::vector<std::uint8_t> common_ground(const Grid& grid, const std::vector<ImageView>& items,
                                        const CongealOptions& options, Job& job);

}  // namespace congeal
