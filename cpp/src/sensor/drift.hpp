// Whether a scene drifts behind a pattern, and how.
#pragma once

#include "core/parallel.hpp"
#include "sensor/maps.hpp"
#include "sensor/reel.hpp"

namespace congeal {

/// A quick look at a few frames, which every set must pay for.
bool suggests_pattern(const Reel& few, Model model);

struct Drift {
  /// Empty unless a scene moves behind a pattern.
  std::vector<Link> links;
  /// Whether it moves so far that the frames' mean is mostly the pattern.
  bool far = false;
};

Drift follow_scene(const Reel& reel, Model model, Job& job);

}  // namespace congeal
