// What one match proves by itself.
#pragma once

#include "landmarks/problem.hpp"

namespace congeal::points::landmarks {

/// Minus the log of the number of matches as good as this that random points would give.
double evidence(const Problem& problem, const Match& match);

/// A match counts if chance would give one like it in under one search of 1,000.
constexpr double kEnoughEvidence = 6.9;

/// Whether the matched points are spread widely enough to fix the motion.
bool fixes_motion(const Problem& problem, const Match& match);

/// Whether the match is too small or chance explains it. `searches` is how many pairs of sets were
/// tried to find it.
Status weigh(const Problem& problem, const Match& match, double searches = 1);

}  // namespace congeal::points::landmarks
