#pragma once

#include "joint/stage.hpp"

namespace congeal {

/// Searches for better poses for the items that fit worst, and settles the stage again after each
/// round that finds any. Steps alone reach a few pixels of the coarsest level; this reaches half
/// the image, and in 2-D any rotation. A set that already fits costs nothing. The stage must have
/// settled, at the coarsest level.
void rescue_strays(Stage& stage);

}  // namespace congeal
