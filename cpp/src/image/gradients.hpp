// Features made of the directions of edges, which outlast changes of light and of identity.
// Nothing is pooled: on faces, any blur of them costs precision, and coarser levels give the reach.
#pragma once

#include <vector>

#include "image/image.hpp"

namespace congeal {

/// The energy of the edges that face each way, summed over the image's channels: 8 ways in a plane,
/// from that of rising columns towards that of rising rows, or 6 in a volume.
Image edge_energies(const Image& image);

/// How many pixels away the image's border still changes the features below.
constexpr int kGradientReach = 1;

/// Each direction's share of the edge at each pixel.
Image orientations(const Image& image);

/// Descriptors like those of SIFT (Lowe 2004), of the edges in each square of 4 pixels, or cube of
/// 8. Each has a length of 1 or, where the image is flat, less.
Image dense_descriptors(const Image& image);

/// Typical descriptors, which turn any other into a distribution over them.
struct Codebook {
  /// [cluster][dimension]
  std::vector<float> centres;
  /// The inverse of a cluster's variance in each dimension.
  float sharpness = 0;

  /// By k-means, from pixels spread over the `descriptors`.
  static Codebook learn(const std::vector<Image>& descriptors, int clusters);
  /// A channel for each cluster.
  Image posteriors(const Image& descriptors) const;
};

}  // namespace congeal
