#pragma once

#include "congeal/congeal.hpp"
#include "solve/frame.hpp"

namespace congeal {

/// Throws std::invalid_argument unless the items and options make sense together.
void check_inputs(const std::vector<ImageView>& items, const CongealOptions& options);
/// The same for one item or more.
void check_items(const std::vector<ImageView>& items, const CongealOptions& options);

/// The reference's grid, or one of the given shape or the items' median one.
Grid template_grid(const std::vector<ImageView>& items, const CongealOptions& options);

Frame template_frame(const Grid& grid, const CongealOptions& options);

}  // namespace congeal
