#pragma once

#include <vector>

#include "congeal/warp.hpp"

namespace congeal {

struct BlendOptions : WarpOptions {
  /// Whether to measure each image's gain in the overlaps, and divide it out.
  bool compensate = true;
  /// Whether the last channel is opacity. A pixel is missing where that is 0.
  bool alpha = false;
};

/// Makes one picture of 2-D images of one pixel type, each moved by its transform to the output's
/// indices. Seams run where the images agree. Detail comes from one image, and what step remains at
/// a seam is spread smoothly. An image whose gains are 1 is changed only where it overlaps another.
/// A pixel that is NaN in any channel is missing.
///
/// Returns each image's gain in each channel. Their geometric mean is 1, and they are exactly 1 if
/// the overlaps show no difference in exposure.
std::vector<std::vector<double>> blend(const std::vector<ImageView>& images,
                                       const std::vector<Transform>& transforms,
                                       const WarpOutput& output, const BlendOptions& options = {});

}  // namespace congeal
