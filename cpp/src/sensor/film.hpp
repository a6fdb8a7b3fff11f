#pragma once

#include <vector>

#include "sensor/reel.hpp"

namespace congeal {

/// The detail of some frames, at pixel sizes that double until all of a frame is in view. Each
/// scale has a window on the middle of every frame.
class Film {
 public:
  using Scales = std::vector<std::vector<Image>>;

  /// The windows have about this many pixels a side.
  Film(const Reel& reel, int side);

  const Matrix& frame_from_index() const { return frame_from_index_; }
  const Scales& raw() const { return raw_; }
  /// Without the blemishes.
  const Scales& clean() const { return clean_.empty() ? raw_ : clean_; }
  /// Without all that the frames share at rest.
  Scales changing() const;

 private:
  Matrix frame_from_index_;
  Scales windows_, raw_, clean_;
};

}  // namespace congeal
