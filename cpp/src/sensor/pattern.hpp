#pragma once

#include "congeal/parts.hpp"
#include "core/parallel.hpp"
#include "image/image.hpp"

namespace congeal {

/// The pattern that stays put while the scene in these frames moves, if there is one.
Pattern find_pattern(const std::vector<ImageView>& frames, const std::vector<ImageView>& masks,
                     Model model, Job& job);

/// Frames as a fit should see them.
struct Cleared {
  std::vector<ImageView> views;
  std::vector<Image> copies;
};

Cleared clear(const std::vector<ImageView>& frames, const Pattern& pattern, Job& job);

}  // namespace congeal
