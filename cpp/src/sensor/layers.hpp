// Whether a pair of frames is one layer, or a scene that moves behind another.
#pragma once

#include "sensor/film.hpp"
#include "sensor/maps.hpp"

namespace congeal {

struct Layers {
  /// Whether a layer was seen to move. If not, the rest means nothing.
  bool moves = false;
  /// Whether it moved by more than the size of its detail, so that nothing could bias its motion.
  bool far = false;
  /// Whether a fixed layer is strong enough to mislead a fit.
  bool held = false;
  /// Whether the moving layer is the scene, and not a thing that crosses a still one.
  bool is_scene = false;
  Link link{};
};

/// Whether two frames have anything in common as they lie. If not, they have no pattern.
bool alike_at_rest(const Film& film, std::size_t from, std::size_t to);

/// The motion is sought in `cleared`: the film without what is known of the pattern.
Layers separate(const Film& film, const Film::Scales& cleared, std::size_t from, std::size_t to,
                Model model);

}  // namespace congeal
