// Noise that multiplies the signal, as in ultrasound, OCT and radar, is filtered on a log scale.
#pragma once

#include "fuse/stack.hpp"

namespace congeal {

/// Whether the layers are positive, and their noise is strong and in proportion to the signal.
bool is_speckled(const Stack& stack);

/// Takes a merged stack to logs, where its noise is added, and back.
class LogScale {
 public:
  explicit LogScale(Merged& merged);
  /// The mean of logs is below the log of the mean, by an amount that is measured here.
  void restore(Merged& merged) const;

 private:
  Eigen::ArrayXf linear_;
};

}  // namespace congeal
