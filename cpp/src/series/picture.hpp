#pragma once

#include "joint/item.hpp"

namespace congeal::series {

/// The mean of some of the items at their poses, on a level of the frame; NaN where none is in
/// view. If `toned`, each is first brought to the template's scale of intensity.
Image mean_of(const std::vector<const Item*>& items, const Frame& frame, int level, bool toned,
              Job& job);

}  // namespace congeal::series
