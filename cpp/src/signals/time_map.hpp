#pragma once

#include <Eigen/Core>

namespace congeal::signals {

constexpr int kMostSegments = 32;
/// A segment may be stretched or squeezed by this factor.
constexpr double kMostStretch = 3;

/// A time for each knot. They are copied often, so they are kept off the heap.
using Times = Eigen::Array<double, Eigen::Dynamic, 1, 0, kMostSegments + 1, 1>;

/// An increasing map of straight segments, from a trial's time `from` to the template's `to`. It
/// goes straight on past its ends. With one knot it is a shift.
struct TimeMap {
  Times from, to;

  int knots() const { return int(from.size()); }
  double operator()(double time) const;
  TimeMap inverse() const { return {to, from}; }
  /// Brings it within the bounds on its moves and its slopes.
  void confine(double reach);
};

}  // namespace congeal::signals
