#pragma once

#include "joint/stage.hpp"

namespace congeal {

/// No match that scores above this is in doubt.
constexpr double kBeyondDoubt = 0.9;
/// A pose with this share of a good score ends a search. Shifts alone are tried first, since all
/// rotations take 20 times as long.
constexpr double kSureShare = 0.95;

/// Whether an item with this score, where `good` is usual, is worth a search.
bool in_doubt(double score, double good);

/// Searches for better poses for the items that fit worst, and settles the stage again after each
/// round that finds any. Steps alone reach a few pixels of the coarsest level; this reaches half
/// the image, and in 2-D any rotation. A set that already fits costs next to nothing.
///
/// The search runs on `overview`, the whole coarsest level, where chance matches are common. The
/// stage, which should be the whole level below and must have settled, confirms what it finds.
void rescue_strays(Stage& stage, const Samples& overview);

}  // namespace congeal
