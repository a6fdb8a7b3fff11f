#pragma once

#include "solve/constraint.hpp"
#include "solve/refine.hpp"

namespace congeal {

/// What two aligned images' difference says about their pose.
struct Check {
  /// Of the detail that they share where they overlap. A pose that lines up one edge and nothing
  /// else has a high score, but next to no signal along its weakest direction.
  Constraint constraint;
  /// The RMS displacement that noise causes, in the level's pixels: overall, and at the corners.
  double error = HUGE_VAL, corner_error = HUGE_VAL;
};

/// Finishes the fit of the image whose grey levels are `grey`, and checks it. The last steps use
/// the mean of the two images' gradients, where they overlap. That has half the noise of the
/// table's own, and gives the right Hessian however little of the table is in view.
Check polish(const Table& table, const Patches& grey, Refined& fit, double tolerance);

}  // namespace congeal
