#pragma once

#include "core/parallel.hpp"
#include "image/image.hpp"

namespace congeal {

/// Up to `count` pixels whose windows are worth congealing, best first and `side` or more apart.
/// `images` are those of contrast_on, and `allowed` lies on their lattice, above a half where
/// wanted.
std::vector<Point> candidates(const std::vector<Image>& images, const Image& allowed, int side,
                              std::size_t count, Job& job);

}  // namespace congeal
