#pragma once

#include "joint/stage.hpp"

namespace congeal {

/// How well a level's template pins down a pose.
struct Precision {
  /// The RMS displacement of a typical item that is due to noise, in the level's pixels.
  double error;
  /// The share of the template's detail that is not noise.
  double signal;
  /// Whether there is such detail along every direction in which a pose can move.
  bool constrained;
  /// Each sample's share of the information, less that of the noise.
  Buffer information;
};

/// The template's own noise looks like detail. It is measured as the difference between two halves
/// of the members, and taken out. The stage must have settled. On a level so `coarse` that the
/// poses can be fitted to its noise, more is asked before they count as constrained.
Precision assess_precision(const Stage& stage, bool coarse);

/// Just the `information` of that, for a stage that need only have been scored.
Buffer shared_information(const Stage& stage);

}  // namespace congeal
