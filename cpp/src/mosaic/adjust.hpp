// Robust least squares on ties. A miss is measured in the pixels of a link's target, so it does not
// depend on the plane that the poses map to.
#pragma once

#include "core/parallel.hpp"
#include "mosaic/link.hpp"

namespace congeal::mosaics {

/// Moves the poses of all the images that the links name, but for `fixed`, so that the ties meet.
/// The links must connect those images. Where a smaller model explains the ties as well, it is
/// used, since needless parameters add up to a drift across the mosaic.
void adjust(const Sheets& sheets, const Links& links, int fixed, Model model,
            std::vector<Matrix>& poses, Job& job);

/// The same for one link's own transform. Returns the most that one of its ties moved, in pixels.
double fit_link(const Sheets& sheets, Link& link, Model model);

/// By how many pixels a transform misses a link's ties, in the median, across their edges.
double miss(const Link& link, const Matrix& target_from_source);

}  // namespace congeal::mosaics
