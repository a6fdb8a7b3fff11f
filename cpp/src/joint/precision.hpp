#pragma once

#include "joint/stage.hpp"

namespace congeal {

/// How well a level's template pins down a pose.
struct Precision {
  /// The RMS displacement of a typical item that is due to noise, in the level's pixels.
  double error;
  /// The share of the template's gradient energy that is signal, over all directions and along the
  /// weakest.
  double signal, weakest_signal;
  /// The information along the weakest direction, as a share of that along the strongest.
  double conditioning;
  /// Each sample's share of the information, less that of the noise.
  Buffer information;
};

/// The template's own noise looks like detail. It is measured as the difference between two halves
/// of the members, and taken out. The stage must have settled.
Precision assess_precision(const Stage& stage);

}  // namespace congeal
