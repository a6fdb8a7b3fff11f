// The hot loops of compounding. The rules of kernels.hpp hold here too.
#pragma once

#include "kernels/kernels.hpp"

namespace congeal::kernels {

/// A tile is kSide x kSide pixels. A block is one tile, or kDepth tiles in successive planes.
constexpr int kSide = 8, kTile = kSide * kSide, kDepth = 4;
/// A group is this many blocks that look alike, found within kSearch pixels in the plane.
constexpr int kGroup = 8, kSearch = 8;

/// How to find a block's pixels from its first, in images that share their strides.
struct Blocks {
  std::ptrdiff_t plane_stride, row_stride;
  int depth;  ///< 1 or kDepth.
};

/// Estimates of the pixels, each times a weight, and those weights.
struct Estimates {
  float *sums, *weights;
};

/// A weighted mean that is under way, and the noise of the frames that are in it.
struct Running {
  float *mean, *weight, *count, *noise;
};

/// Rows of images that have a margin, for `average_alike`.
struct Neighbourhood {
  const float *values, *guide;
  const std::ptrdiff_t* offsets;  ///< To the neighbours.
  int count;
};

struct FusionKernels {
  /// Adds the pixels of a frame that are not NaN. Their innovations, scaled to the variance of a
  /// frame of weight 1, are added to the noise.
  void (*add_frame)(const float* frame, float weight, std::ptrdiff_t size, const Running&);

  /// Adds the squares of a block's cosine coefficients to `power`.
  void (*add_power)(const Blocks&, const float* image, float* power);
  /// Adds an estimate of the block at `at`, from the coefficients whose squares exceed `threshold`
  /// times their variance. They fade in from half of that to one and a half times it.
  void (*threshold_block)(const Blocks&, const float* image, std::ptrdiff_t at,
                          const float* variance, float threshold, const Estimates&);
  /// Adds estimates of the block at `at` and of those most like it in `pilot`, by the Wiener filter
  /// that the pilot's joint spectrum gives.
  void (*filter_group)(const Blocks&, const float* image, const float* pilot, std::ptrdiff_t at,
                       const float* variance, const Estimates&);
  /// out = the mean of the neighbours' values, each weighted by (1 - d^2 * sharpness)^4 where that
  /// is positive, d being how far its guide is from the pixel's own.
  void (*average_alike)(const Neighbourhood&, const float* sharpness, int size, float* out);

  /// Half a red-black sweep, over one row, towards s = (a * data + the neighbours' mean) / (1 + a).
  /// `beside` are the 2 or 4 adjacent rows; columns of this `parity` change.
  void (*relax)(const float* row, const float* const* beside, int rows, const float* data,
                const float* a, int size, int parity, float* out);
};

const FusionKernels& fusion();

}  // namespace congeal::kernels
