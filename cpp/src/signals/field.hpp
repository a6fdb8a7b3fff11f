// What the aligned trials have in common, and how they vary about it.
#pragma once

#include "signals/sheet.hpp"

namespace congeal::signals {

/// A template, with no missing rows. Beyond those that were `seen`, it keeps its last values.
struct Template {
  Sheet values;
  Span seen;
};

class Field {
 public:
  /// Of trials in the template's time. They must outlive it.
  explicit Field(const Set& aligned);

  /// The template for a trial, made without it so that its own noise cannot hold it in place. Each
  /// channel is shrunk by its trust, and rows that no other trial has take their neighbours'
  /// values.
  Template without(int trial) const;

  /// For each channel, the share of the mean's energy that is not noise.
  Eigen::ArrayXd trust;
  /// Of the template in the window: its sum of squares, and that of its slope.
  double energy, steepness;
  /// The variance of white noise that would disturb the timing as much as the residuals do.
  double noise;
  /// The largest share of a single trial's energy, in any channel, that the template accounts for.
  double strength;

 private:
  const Set& aligned_;
  Sums sums_;
};

}  // namespace congeal::signals
