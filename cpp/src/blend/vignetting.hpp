#pragma once

#include "blend/overlaps.hpp"

namespace congeal::blending {

/// Looks for a loss of light from the centre to the corners that all the images share. If there is
/// one, it is taken out of the layers' means and of each channel's `overlaps`, and the layers get
/// their `lift`. Returns the share of the light that reaches a corner, which is otherwise 1.
double remove_vignetting(std::vector<Layer>& layers, const Cells& cells,
                         std::vector<Overlaps>& overlaps);

}  // namespace congeal::blending
