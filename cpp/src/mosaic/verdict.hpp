#pragma once

#include "congeal/mosaic.hpp"
#include "mosaic/link.hpp"

namespace congeal::mosaics {

/// Numbers the groups that the links form: from 0 by falling size, but with that of `first` before
/// all others. An image with no link has -1.
std::vector<int> number_groups(int count, const Links& links, std::optional<int> first);

/// Sets the status, the scores and which images are placed, given the layout's groups.
void judge(const Links& links, bool has_positions, MosaicLayout& layout);

}  // namespace congeal::mosaics
