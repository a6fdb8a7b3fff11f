// Whether a scene drifts behind a pattern, and how.
#pragma once

#include "core/parallel.hpp"
#include "sensor/maps.hpp"
#include "sensor/reel.hpp"

namespace congeal {

struct Drift {
  /// Whether the frames share hot pixels or columns.
  bool hot = false;
  /// Whether the pattern has other detail than those.
  bool marked = false;
  /// Whether the scene goes so far that the frames' mean is nearly all pattern.
  bool far = false;
  /// Empty unless a scene moves behind more of a pattern than those.
  std::vector<Link> links;
};

Drift find_drift(const Reel& reel, Model model, Job& job);

}  // namespace congeal
