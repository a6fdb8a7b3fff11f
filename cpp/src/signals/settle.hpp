#pragma once

#include "congeal/status.hpp"
#include "core/parallel.hpp"
#include "signals/sheet.hpp"

namespace congeal::signals {

/// What is known of a trial, in the caller's samples.
struct Estimate {
  TimeMap map;
  double gain = 1, lag = 0, lag_error = 0, score = 0;
  Status status = Status::ok;
  /// Whether it counts in the template.
  bool member = true;
};

struct Settings {
  /// The bound on a move, in the caller's samples.
  double reach;
  bool scale;
};

/// How much the trials share, once they have settled.
struct Outcome {
  /// As in Field.
  double strength = 0;
  /// The template's energy over the noise's variance.
  double clarity = 0;
};

/// Fits each trial of a whitened set to the mean of the others, round after round.
Outcome settle(const Set& set, const Settings& settings, int rounds,
               std::vector<Estimate>& estimates, Job& job);

}  // namespace congeal::signals
