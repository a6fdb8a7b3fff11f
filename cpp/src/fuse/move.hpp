#pragma once

#include "congeal/transform.hpp"
#include "sensor/spikes.hpp"

namespace congeal {

/// The nearest shift by whole pixels.
inline Matrix whole_shift(const Matrix& motion) {
  return translation(motion.topRightCorner<3, 1>().array().round().matrix());
}

/// Puts a frame on a grid of this shape; under a shift by whole pixels, with its values unchanged.
/// Its spikes, which interpolation would spread, each move to the nearest pixel.
void move_frame(Image& frame, std::vector<Spike>& spikes, const Transform& transform,
                const Shape& shape);

}  // namespace congeal
