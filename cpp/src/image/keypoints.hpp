// Places in a 2-D image that can be found again after a zoom, a turn or a change of light.
#pragma once

#include <cstdint>
#include <vector>

#include "core/parallel.hpp"
#include "image/image.hpp"

namespace congeal {

struct Keypoint {
  /// In the image's indices, whatever size it was searched at.
  float row, col;
  /// Its size in pixels, and its direction in radians from rising columns towards rising rows.
  /// Both are as on square pixels of the same area as the image's.
  float scale, angle;

  Point place() const { return {0, row, col}; }
};

struct Keypoints {
  static constexpr int kLength = 128;
  /// The best first, so that any first few are well spread over the image.
  std::vector<Keypoint> points;
  /// kLength bytes for each, to be compared by their Euclidean distance.
  std::vector<std::uint8_t> descriptors;
  /// The size of the pixels that were searched, in the image's own.
  double pixel = 1;
  /// The image's. "Rigid" and "similarity" hold in these coordinates.
  Matrix world_from_index = Matrix::Identity();
};

/// The sides of an image's pixels, over that of a square of the same area.
Point pixel_shape(const Matrix& world_from_index);

struct KeypointOptions {
  int most = 2000;
  /// A larger image is halved until it has no more pixels than this.
  double most_pixels = 1 << 20;
};

/// Of any pixel type and channels. `mask` may have no data.
Keypoints find_keypoints(const ImageView& view, const ImageView& mask,
                         const KeypointOptions& options, Job& job);

struct KeypointMatch {
  int source, target;
};

/// Pairs whose descriptors are clearly each other's nearest, the clearest first.
std::vector<KeypointMatch> match_keypoints(const Keypoints& source, const Keypoints& target,
                                           Job& job);

}  // namespace congeal
