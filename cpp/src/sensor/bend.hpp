#pragma once

#include "sensor/film.hpp"

namespace congeal {

/// One layer that turns or zooms a little rests in one part of the view and moves in another, and
/// so can pass for two. This is whether such motion accounts for a film that seems marked.
bool is_one_bent_layer(const Film& film, const Sighting& seen, const Effort& effort, Model model);

}  // namespace congeal
