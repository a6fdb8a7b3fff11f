#pragma once

#include <cmath>

#include "solve/table.hpp"

namespace congeal {

/// Whether a stack has so few planes along an axis that they cannot show a tilt, and need not
/// differ.
inline bool is_thin(const Shape& shape, int axis) {
  constexpr int kMostPlanes = 7;
  return shape[axis] <= kMostPlanes &&
         2 * shape[axis] <= std::min(shape[(axis + 1) % 3], shape[(axis + 2) % 3]);
}

/// How well an image's detail matches the template's. Detail, because a bright middle or a dark
/// sky makes unrelated pictures correlate.
struct Agreement {
  /// The correlation of the two gradients.
  double score = 0;
  /// The evidence against chance, in standard deviations, along the axis that has least. It is low
  /// if the match rests on one blob or one edge.
  double significance = 0;
  /// How much of the template's detail the image has. Unlike the score, noise does not lower it.
  double slope = 0;

  /// The same against the scatter that is left, so that a near-perfect match of few pixels counts.
  double evidence() const { return significance / std::sqrt(1.01 - score * score); }
};

/// Fitting makes unrelated images agree with an evidence of about 3, and rarely above 5.
constexpr double kBeyondChance = 5.8;

/// Compares `values` with the table's mean, leaving out of that mean the image's `own` share, if
/// it is not null.
Agreement agreement(const Table& table, const float* values, const float* own);

}  // namespace congeal
