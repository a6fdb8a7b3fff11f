// Branch and bound that can pause, and hand part of its work to another.
#pragma once

#include <memory>
#include <vector>

#include "match/clique.hpp"
#include "match/clique/bound.hpp"
#include "match/clique/order.hpp"

namespace congeal::points::clique {

/// The part of the search tree that one worker has still to visit. It is aligned so that
/// neighbours in an array share no cache line.
class alignas(64) Tree {
 public:
  using Part = std::shared_ptr<const Subgraph>;

  /// With nothing to do.
  explicit Tree(const CliqueSearch& search) : search_(&search) {}
  /// With every clique of a graph to visit.
  Tree(const CliqueSearch& search, const Part& whole);

  /// Goes on for about so much work. Returns the largest clique met on the way, in the caller's
  /// numbers, if it has more than `size` vertices, or else nothing.
  std::vector<int> search(int size, Work work);
  /// Gives half of its shallowest branches to an idle tree, if it has any to spare.
  void share(Tree& other);

  bool idle() const { return levels_.empty(); }
  bool spent() const { return search_->most_nodes > 0 && nodes_ >= search_->most_nodes; }
  /// Its share of the whole search, if all the branches of a node were alike.
  double remaining() const;

 private:
  /// A node whose branches are being visited. Its candidates are in two sets: `done`, whose
  /// cliques are accounted for, and after it `todo`. A branch moves a vertex from the second to the
  /// first, and visits the cliques of that vertex and its neighbours there.
  struct Level {
    Part part;
    std::size_t offset;  // Of its sets in `sets_`.
    int depth;           // The size of its clique.
    int size;            // The size to beat when `todo` was chosen.
    double share;        // Of the whole search, in each branch.
  };

  void step();
  void tighten(Level& level);
  bool grow(int vertex);
  void take_safe(const Subgraph& part, Word* candidates);
  void open(const Part& part, std::size_t offset, double share);
  Part renumber(const Subgraph& part, const Word* candidates);
  int needed() const { return size_ - int(clique_.size()); }

  const CliqueSearch* search_;
  std::vector<Level> levels_;
  std::vector<Word> sets_;
  std::vector<int> clique_, best_;
  int size_ = 0;
  std::int64_t nodes_ = 0;
  Work work_ = 0;
  Bound bound_;
};

}  // namespace congeal::points::clique
