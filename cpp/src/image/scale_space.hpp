// An image under ever more blur, and its blobs: the peaks, in place and in scale, of the
// determinant of the Hessian (Lindeberg 1998).
#pragma once

#include <vector>

#include "core/parallel.hpp"
#include "image/image.hpp"

namespace congeal {

/// Where the parabola through three values peaks, from the middle one.
inline float vertex(float before, float own, float after) {
  return (after - before) / (2 * (2 * own - before - after));
}

struct Blob {
  /// In the pixels of its octave.
  float row, col, scale;
  /// What blobs are ranked by: at first, in proportion to its squared contrast.
  float strength;
  int octave, layer;
};

class ScaleSpace {
 public:
  /// Of one channel with values in [0, 1].
  explicit ScaleSpace(Image grey);

  /// Up to `most` strong blobs, in an order in which any first few are well spread.
  std::vector<Blob> blobs(int most, Job& job) const;
  const Image& layer_of(const Blob& blob) const { return octaves_[blob.octave][blob.layer]; }

 private:
  std::vector<Blob> blobs_in(int octave, int first_row, int rows) const;

  /// [octave][layer]
  std::vector<std::vector<Image>> octaves_;
};

}  // namespace congeal
