#pragma once

#include <cstdint>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"

namespace congeal {

/// Cubic is Catmull-Rom, kept within the range of the image's values.
enum class Interpolation { nearest, linear, cubic };

struct WarpOptions {
  Interpolation order = Interpolation::linear;
  /// The value of pixels that come from beyond the source, which ends half a pixel past its
  /// outermost centres.
  double fill = 0;
  Execution execution;
};

/// Memory that the caller provides for warped images: densely packed, one image after another.
struct WarpOutput {
  Grid grid;
  /// The sources' pixel type and channels, channels interleaved.
  void* pixels = nullptr;
  /// Optional, a byte a pixel: 1 where the source is in view, else 0.
  std::uint8_t* valid = nullptr;
};

/// Moves `source` by `transform`, which maps its indices to those of the output's grid.
void warp(const ImageView& source, const Transform& transform, const WarpOutput& output,
          const WarpOptions& options = {});

/// Moves each source by its own transform. They share one pixel type and number of channels.
void warp(const std::vector<ImageView>& sources, const std::vector<Transform>& transforms,
          const WarpOutput& output, const WarpOptions& options = {});

}  // namespace congeal
