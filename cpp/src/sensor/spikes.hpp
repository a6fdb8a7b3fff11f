// What can be told of single pixels from one frame alone.
#pragma once

#include <vector>

#include "image/image.hpp"

namespace congeal {

/// The part of a pixel that lies far above or below its neighbours. Whether it is a bad pixel or a
/// star, only the other frames can tell.
struct Spike {
  std::ptrdiff_t index;
  float height;
};

/// Takes the spikes off a frame, and returns them.
std::vector<Spike> lift_spikes(Image& frame);

/// Those of `some` that `others` have too.
std::vector<Spike> common_spikes(const std::vector<Spike>& some, const std::vector<Spike>& others);

/// Puts those of one channel back, after the frame has been divided by `gain`.
void restore_spikes(const std::vector<Spike>& spikes, int channel, double gain, Image& frame);

/// The smallest step between the values of neighbouring pixels, such as that of one photon.
float quantum(const Image& frame);

}  // namespace congeal
