#pragma once

#include "fuse/stack.hpp"

namespace congeal {

/// Whatever the noise, a pixel is no outlier unless it differs from the other layers by more than
/// `least`, and by more than `contrast` times their range around it. That spares stars, whose
/// noise is above their neighbours', and edges that are a little out of place.
struct Tolerance {
  float least, contrast;
};

/// Some pixels of one of the caller's frames.
struct Rejected {
  std::size_t frame;
  std::vector<std::ptrdiff_t> pixels;
};

/// Replaces the pixels that stand out from the other layers by the mean of those, and counts them
/// in `replaced`, by frame. Returns the regions in which a layer shows something of its own.
std::vector<Rejected> reject_outliers(const Stack& stack, const Tolerance& tolerance,
                                      std::vector<double>& replaced, Job& job);

}  // namespace congeal
