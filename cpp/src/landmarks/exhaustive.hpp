// Exact search, depth first, over the subsets of pairs. It is pruned only by bounds that every
// subset of an answer must meet. Both functions are exact if the meter is still running after.
#pragma once

#include "landmarks/meter.hpp"
#include "landmarks/problem.hpp"

namespace congeal::points::landmarks {

constexpr int kMostExhaustivePairs = 64;  // In an answer: the depth of the recursion.

/// The best match of at least `fewest` pairs within the tolerance; empty if there is none.
Match largest_subset(const Problem& problem, int fewest, Meter& meter);

/// The `size` pairs with the least error, whatever the tolerance.
Match closest_subset(const Problem& problem, int size, Meter& meter);

}  // namespace congeal::points::landmarks
