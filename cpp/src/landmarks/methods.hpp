// The methods that propose matches. Both sets must have at least 3 points, unless it says
// otherwise.
#pragma once

#include "landmarks/frames.hpp"
#include "landmarks/search.hpp"

namespace congeal::points::landmarks {

/// Geometric hashing. `frames` are the target's.
void search_by_hashing(Search& search, const Frames& frames);

/// Hough voting. `frames` are the target's, or null for a similarity.
void search_by_votes(Search& search, const Frames* frames, Job& job);

void search_by_sampling(Search& search, Job& job);

/// Maximum clique of the association graph, for sets of any size that has one. Returns whether the
/// best match is proved to be so, which a `thorough` search tries 100 times longer to do.
bool search_by_clique(Search& search, bool thorough, Job& job);

/// The work after which a search gives up: a third of a second, and more for large sets.
inline double budget_for(const Problem& problem) { return 3e8 + 2e4 * problem.target.size(); }

/// How many random bases find, at least once, a match of `pairs` points scattered among the others.
double bases_needed(const Problem& problem, int pairs);

}  // namespace congeal::points::landmarks
