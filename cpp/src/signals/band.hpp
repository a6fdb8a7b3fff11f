// The band of frequencies that tells a trial's timing, and the trials reduced to it.
#pragma once

#include "core/parallel.hpp"
#include "signals/sheet.hpp"

namespace congeal::signals {

/// Filters lose samples at a trial's ends, so none reaches further back or ahead than these shares
/// of the window.
constexpr double kReachBack = 0.36, kReachAhead = 0.16;

struct Band {
  /// The sigma of a Gaussian, and the step between the samples that are kept after it.
  double smoothing = 0;
  int step = 1;
  /// A quarter of the typical period, in those steps.
  int quarter = 1;
};

/// The smoothing under which an average of a few trials has the truest slope, and a step within
/// limits to suit it.
Band choose_band(const Set& set, int least_step, int most_step);

/// The band that a step suits.
Band band_of_step(int step);

Set reduce(const Set& set, const Band& band, Job& job);

}  // namespace congeal::signals
