#pragma once

#include <vector>

#include "congeal/warp.hpp"

namespace congeal {

struct BlendOptions : WarpOptions {
  /// Whether to measure each image's gain and their shared vignetting, and divide those out.
  bool compensate = true;
  /// Whether the last channel is opacity. A pixel is missing where that is 0.
  bool alpha = false;
};

struct BlendResult {
  /// Each image's gain in each channel. Their geometric mean is 1, and they are exactly 1 if the
  /// overlaps show no difference in exposure.
  std::vector<std::vector<double>> gains;
  /// The light at an image's corners, as a share of that at its centre. It is exactly 1 unless the
  /// images have one size and their overlaps clearly show less.
  double vignetting = 1;
};

/// Makes one picture of 2-D images of one pixel type, each moved by its transform to the output's
/// indices. Seams run where the images agree. Detail comes from one image, and what step remains at
/// a seam is spread smoothly. Without gain or vignetting, an image is changed only where it
/// overlaps another. A pixel that is NaN in any channel is missing.
BlendResult blend(const std::vector<ImageView>& images, const std::vector<Transform>& transforms,
                  const WarpOutput& output, const BlendOptions& options = {});

}  // namespace congeal
