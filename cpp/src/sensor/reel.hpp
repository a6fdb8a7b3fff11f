#pragma once

#include <vector>

#include "image/image.hpp"

namespace congeal {

/// Frames of one shape, read a sheet at a time. The sensor's axes are the rows and columns.
struct Reel {
  std::vector<ImageView> frames, masks;
  Tone tone;

  /// `item_masks` is empty, or has a view for each frame.
  Reel(const std::vector<ImageView>& items, const std::vector<ImageView>& item_masks,
       Tone common = {});

  std::size_t size() const { return frames.size(); }
  const Shape& shape() const { return frames[0].grid.shape; }
  /// They go through the planes of one channel, then of the next.
  int sheets() const { return frames[0].channels * shape()[0]; }

  Reel only(const std::vector<std::size_t>& indices) const;
  Image sheet(std::size_t frame, int index) const;
  /// The sum of the channels, over the middle planes.
  Image grey(std::size_t frame) const;
};

}  // namespace congeal
