// Large cliques found quickly, with no proof.
#pragma once

#include <array>
#include <vector>

#include "core/random.hpp"
#include "match/clique/bits.hpp"
#include "match/clique/order.hpp"

namespace congeal::points::clique {

/// Tabu search from clique to clique. A step adds a vertex if it can, else swaps one in for the
/// only member that it is not joined to, else forces one in at the cost of several.
class Walk {
 public:
  explicit Walk(const Subgraph& part);

  /// Goes on for about so much work. Returns the largest clique met on the way, in the caller's
  /// numbers, if it has more than `size` vertices, or else nothing.
  std::vector<int> search(int size, Work work);

 private:
  int choose();
  int pick(const Word* set);
  void enter(int v);
  void toggle(int v);

  const Subgraph& part_;
  int words_, digits_ = 1, size_ = 0;
  std::vector<Word> members_, allowed_;
  std::vector<Word> chosen_, carry_;  // Scratch.
  /// For each vertex, how many members it is not joined to: a set for each binary digit.
  std::vector<Word> misses_;
  /// A vertex that leaves may not return for this many steps, or the walk would go in circles.
  std::array<int, 7> barred_{};
  std::int64_t steps_ = 0;
  Work work_ = 0;
  Random random_{0};
};

}  // namespace congeal::points::clique
