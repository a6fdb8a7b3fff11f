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
  static constexpr int kTraits = 3;
  const float* values;
  const float* traits[kTraits];   ///< By which pixels are compared.
  const std::ptrdiff_t* offsets;  ///< To the neighbours.
  int count;
};

/// A row of an image, for `relax`.
struct Stencil {
  const float* row;
  /// The adjacent rows in its plane, then those in the adjacent planes.
  const float* beside[4];
  /// Along the row, and towards each pair of `beside`.
  const float* pulls[3];
  int axes;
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
  /// is positive, d being how far its traits are from the pixel's own.
  void (*average_alike)(const Neighbourhood&, const float* sharpness, int size, float* out);

  /// Half a red-black sweep, over one row, towards s = data + the sum over the axes of
  /// pull * (the two neighbours - 2 data). Columns of this `parity` change.
  void (*relax)(const Stencil&, const float* data, int size, int parity, float* out);
};

const FusionKernels& fusion();

}  // namespace congeal::kernels
