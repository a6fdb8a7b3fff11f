// Numbering a graph so that its densest part comes first.
#pragma once

#include <functional>
#include <vector>

#include "match/graph.hpp"

namespace congeal::points::clique {

/// Asked now and then during long work: whether to give up.
using Stop = std::function<bool()>;

/// A degeneracy order: each vertex has the least degree among those up to it.
struct Order {
  std::vector<int> vertices;
  /// How many neighbours each has before it.
  std::vector<int> degrees;

  /// The first vertices, as many as may be in a clique of more than `size`.
  std::vector<int> core(int size) const;
};

/// If stopped, it leaves the first vertices in no order.
Order peel(const Graph& graph, const Stop& stop = {});

/// The graph among `vertices`, numbered as they are listed. If stopped, it lacks edges.
Graph induce(const Graph& graph, const std::vector<int>& vertices, const Stop& stop = {});

/// Part of the caller's graph, renumbered.
struct Subgraph {
  Graph graph;
  /// The caller's number for each vertex.
  std::vector<int> names;
};

}  // namespace congeal::points::clique
