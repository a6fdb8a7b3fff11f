#pragma once

#include "congeal/congeal.hpp"
#include "core/parallel.hpp"
#include "solve/frame.hpp"
#include "solve/refine.hpp"

namespace congeal {

/// Throws std::invalid_argument unless the items and options make sense together.
void check_inputs(const std::vector<ImageView>& items, const CongealOptions& options);
/// The same for one item or more.
void check_items(const std::vector<ImageView>& items, const CongealOptions& options);

/// An item's mask, which may have no data, and its start, which may be null.
inline ImageView mask_of(const CongealOptions& options, std::size_t item) {
  return options.item_masks.empty() ? ImageView{} : options.item_masks[item];
}
inline const Transform* start_of(const std::vector<Transform>& init, std::size_t item) {
  return init.empty() ? nullptr : &init[item];
}

/// The reference's grid, or one of the given shape or the items' median one.
Grid template_grid(const std::vector<ImageView>& items, const CongealOptions& options);

Frame template_frame(const Grid& grid, const CongealOptions& options);

/// The flag of the shift through the planes of a thin stack; 0 for any other grid.
unsigned shift_through(const Grid& grid, const CongealOptions& options);
/// The flags of all that is locked on this grid, whether the options say so or its thinness does.
unsigned locked_on(const Grid& grid, const CongealOptions& options);
/// What may change on this grid, with those flags.
Family family_of(const Grid& grid, Model model, unsigned locked);
/// The same under the options. Throws std::invalid_argument if that is nothing.
Family family_of(const Grid& grid, const CongealOptions& options);

bool is_bounded(const Bounds& bounds);
Limits limits_of(const Frame& frame, const Bounds& bounds, const Family& family);

}  // namespace congeal
