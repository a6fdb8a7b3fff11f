// Patterns fixed to the sensor: hot pixels, dust, vignetting, and the gain and offset of pixels and
// columns. They match best at rest, and so hold a faint scene in place.
#pragma once

#include "congeal/parts.hpp"
#include "core/parallel.hpp"
#include "image/image.hpp"

namespace congeal {

/// The pattern that stays put while the scene in these frames moves, if there is one. `masks` is
/// empty, or has a view for each frame, which may have no data.
Pattern find_pattern(const std::vector<ImageView>& frames, const std::vector<ImageView>& masks,
                     Model model, Job& job);

/// Frames as a fit should see them.
struct Cleared {
  std::vector<ImageView> views;
  std::vector<Image> copies;
};

/// With no pattern, the frames themselves. Otherwise their values are in other units.
Cleared clear(const std::vector<ImageView>& frames, const std::vector<ImageView>& masks,
              const Pattern& pattern, Job& job);

}  // namespace congeal
