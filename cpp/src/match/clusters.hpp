#pragma once

#include "congeal/points.hpp"
#include "match/association.hpp"

namespace congeal::points {

/// The least-squares pose of some of the matches.
Matrix fit_matches(const Candidates& matches, const std::vector<int>& chosen, Model model,
                   int dims);

/// The matches that `pose` brings within `tolerance`, ascending.
std::vector<int> within(const Candidates& matches, const Matrix& pose, double tolerance);

/// A pose, and how many matches it brings within the tolerance.
struct Cluster {
  Matrix pose;
  int support;
};

/// Up to `most` different poses, the best supported first. Each is that of a clique, grown greedily
/// by the neighbours in common, which are far fewer among wrong matches (Chen, Sun, Yang and Tao
/// 2022). Where few matches are right, the largest clique is often not theirs; one of many is.
std::vector<Cluster> find_clusters(const Candidates& matches, const Graph& graph, Model model,
                                   int dims, double tolerance, int most, Job& job);

}  // namespace congeal::points
