// The hot loops of gradient features. The rules of kernels.hpp hold here too.
#pragma once

#include "kernels/kernels.hpp"

namespace congeal::kernels {

/// Channels of `size` floats, one after another.
struct Channels {
  float* data;
  int count;
  std::ptrdiff_t size;
};

/// Means of descriptors, [cluster][dimension], and the inverse of their variance in each dimension.
struct Clusters {
  static constexpr int kMost = 64;
  const float* centres;
  int count;
  float sharpness;
};

/// A keypoint's surroundings are resampled to a square patch of this side.
constexpr int kPatch = kBlock;
/// Its direction is sought among so many, and its descriptor has 4 x 4 cells of 8 directions.
constexpr int kDirections = 24, kDescriptor = 128;

/// The nearest of some descriptors, and the squared distances to it and to the next nearest.
struct Nearest {
  int index;
  float first, second;
};

struct FeatureKernels {
  /// Splits a packed volume's gradient between the nearest of out.count directions (plane, row,
  /// col), which are 45 degrees apart in a plane and 90 in a volume, and writes each part's square.
  /// The edges are repeated.
  void (*orient)(const float* image, const int* shape, const float* directions,
                 const Channels& out);
  /// Divides the channels by their sum plus `floor`, and takes their square roots if asked.
  void (*share_out)(const Channels&, float floor, bool roots);
  /// The posterior over the clusters of each pixel's descriptor.
  void (*assign)(const Channels& descriptors, const Clusters&, float* posteriors);

  /// `gain` times the determinant of the Hessian, at `size` pixels of an image with rows of `cols`.
  /// It reads the rows before and after them.
  void (*blobness)(const float* image, int cols, std::ptrdiff_t size, float gain, float* out);
  /// Lists the places in [0, size) where `own` exceeds `floor` and its 26 neighbours in itself and
  /// the layers `below` and `above`. Returns their number.
  int (*peaks)(const float* below, const float* own, const float* above, int cols, int size,
               float floor, int* places);
  /// The histogram of a patch's gradients, from that of rising columns towards that of rising rows.
  void (*directions)(const float* patch, float* histogram);
  /// The same in cells, as square roots of shares. Missing pixels add nothing to either.
  void (*describe)(const float* patch, std::uint8_t* descriptor);
  /// For each of `count` descriptors, the nearest of the `others`, whose squared lengths follow
  /// them.
  void (*nearest)(const std::uint8_t* descriptors, int count, const float* others, int other_count,
                  Nearest* out);

  /// Lists the places in [0, size) of a row whose pixel lies `least` or more above or below 6 of
  /// its 8 neighbours, in itself and the rows `up` and `down` floats away. Returns their number.
  int (*outliers)(const float* row, int up, int down, int size, float least, int* places);
};

const FeatureKernels& features();

}  // namespace congeal::kernels
