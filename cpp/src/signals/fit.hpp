// One trial against a template. Times are rows of their set, and a knot's move is `to - from`.
#pragma once

#include "signals/field.hpp"

namespace congeal::signals {

/// The standard deviation that is expected of the logarithm of a segment's stretch.
constexpr double kUsualStretch = 0.3;

struct Problem {
  const Sheet& trial;
  const Template& model;
  Span window;
  /// The bound on a move, and the standard deviation that is expected of one.
  double reach, spread;
  /// The variance of white noise that would disturb the timing as much as the real noise does.
  double noise;
  /// From `prior_costs`, for that bound and deviation.
  const Eigen::ArrayXf& prior;
};

struct Found {
  /// The most probable map, and the mean of all under their probabilities.
  TimeMap mode, mean;
  /// The standard deviation of the surest knot.
  double deviation;
};

/// The spacing of the moves that `search` tries.
inline double search_step(int knots) { return knots == 1 ? 0.5 : 1; }

/// Minus the log probability of each move that `search` tries.
Eigen::ArrayXf prior_costs(int knots, double reach, double spread);

/// Tries every map with the knots of `map`, on a grid. A shift fits each channel's offset anew;
/// other maps take the trial and the model as they are.
Found search(const Problem& problem, const TimeMap& map);

/// How a trial and the model agree under a map, each channel's offset aside.
struct Agreement {
  /// The sums of trial^2, trial * model and model^2, for each channel.
  Eigen::ArrayXd trial, product, model;
  /// The mean of trial - model, for each channel.
  Eigen::RowVectorXf offsets;
  /// The mean move, weighted by the model's squared slope, and its standard deviation near the map.
  double move, deviation;
  /// What the data alone tell of a shift: one over its variance.
  double information;
  /// The map after a Gauss-Newton step.
  TimeMap next;
};

/// With `scale`, the step leaves aside a change of gain too.
Agreement compare(const Problem& problem, const TimeMap& map, bool scale);

}  // namespace congeal::signals
