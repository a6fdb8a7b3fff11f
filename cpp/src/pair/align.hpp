#pragma once

#include "congeal/align.hpp"

namespace congeal {

/// `align_many` for images that are not scans, on inputs that have been checked.
std::vector<AlignResult> align_images(const std::vector<MaskedImage>& sources,
                                      const MaskedImage& target, const std::vector<Transform>& init,
                                      const AlignOptions& options);

}  // namespace congeal
