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
};

const FeatureKernels& features();

}  // namespace congeal::kernels
