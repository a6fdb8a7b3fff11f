// Proving that some of a node's candidates hold no large clique.
#pragma once

#include <cstdint>
#include <vector>

#include "match/clique/bits.hpp"
#include "match/graph.hpp"

namespace congeal::points::clique {

/// Holds the working memory of one search.
class Bound {
 public:
  /// Takes out of `set` as many vertices as it can prove to hold no clique of more than `size`, so
  /// that any larger clique has one of the rest. Returns the work done.
  Work strike(const Graph& graph, Word* set, int size);

 private:
  template <int Words>
  class Pass;

  /// Vertices of which no two are joined, so that a clique has at most one.
  struct Colour {
    const Word* members;
    /// Whether a proof rests on it, so that later ones may not.
    bool spent;
  };
  std::vector<Colour> colours_;
  /// A set for each colour, and one for each vertex that a proof forces.
  std::vector<Word> members_, ruled_out_;
};

}  // namespace congeal::points::clique
