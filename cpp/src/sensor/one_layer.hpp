#pragma once

#include "sensor/film.hpp"

namespace congeal {

/// Whether a plain fit accounts for a film that seems marked. One layer can pass for two if it
/// turns or zooms a little, and so rests in a part of the view; or if it shifts by a fraction of a
/// pixel, as a window's edges do not.
bool is_one_layer(const Film& film, const Sighting& seen, const Effort& effort, Model model);

}  // namespace congeal
