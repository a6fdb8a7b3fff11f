#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "congeal/clique.hpp"
#include "core/deadline.hpp"
#include "core/parallel.hpp"
#include "match/graph.hpp"

namespace congeal::points {

/// Whether a clique may be the answer. `never` also rules out every clique that contains it.
enum class Admit { never, not_yet, yes };

struct CliqueSearch {
  /// Only larger cliques are of interest. If there is none, the result is empty and optimal.
  int larger_than = 0;
  /// A budget that, unlike a deadline, gives the same result on every run; 0 for none.
  std::int64_t most_nodes = 0;
  /// Optional. Called on each clique as it grows by a vertex, which comes last. The result is then
  /// the largest clique that got `yes`, which need not be maximal. The latest call with one vertex
  /// fewer had this clique's other vertices, so running sums can be kept by size. A clique may
  /// come again, and in another order.
  std::function<Admit(const std::vector<int>& clique)> admit;
  /// Whether the search is the whole job, so that the share of it done is the progress.
  Job::Counts counts = Job::Counts::no;
};

/// A maximum clique, or the best so far if the budget or the deadline ends the search. With `admit`
/// or `most_nodes`, the search stays on the caller's thread.
Clique max_clique(const Graph& graph, const CliqueSearch& search, Job& job,
                  const Deadline& deadline);

}  // namespace congeal::points
