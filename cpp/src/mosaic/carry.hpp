#pragma once

#include "mosaic/propose.hpp"

namespace congeal::mosaics {

/// Brings the poses of all groups, and of the images that have none, to one plane. Each lies as the
/// positions have it against its neighbours, which `pairs` lists.
void carry_along(const Sheets& sheets, const std::vector<Point>& positions, const Pairs& pairs,
                 const std::vector<int>& groups, std::vector<Matrix>& poses, Job& job);

}  // namespace congeal::mosaics
