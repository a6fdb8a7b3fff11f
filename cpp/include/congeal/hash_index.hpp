// Finding one set of landmarks in many others, by geometric hashing.
#pragma once

#include <memory>

#include "congeal/execution.hpp"
#include "congeal/points.hpp"

namespace congeal::points {

struct QueryOptions {
  /// The pairs that a hit needs. With 0, 5 more than a third of the query or of the set,
  /// whichever is smaller, though one point may always be missing as long as 3 are left.
  int min_matched = 0;
  /// In seconds; 0 for none.
  double time_limit = 0;
  Execution execution;
};

/// The best rigid match in one set, with the query as the source. Its status is ok if random points
/// would seldom give such a hit in an index of this size, and its points fix the pose.
struct Hit : Registration {
  int set = 0;
};

struct Hits {
  /// Best first: more pairs, then a lower error.
  std::vector<Hit> hits;
  /// The sets that may hold a hit that was missed, because the time limit ended their search or the
  /// query's points are too far apart for a set so large.
  std::vector<int> unfinished;
};

/// Any number of threads may add and query at once. A query sees the sets added before it began.
class HashIndex {
 public:
  /// `tolerance` is how far a matched point may lie from its partner once aligned.
  explicit HashIndex(double tolerance);
  HashIndex(HashIndex&&) noexcept;
  HashIndex& operator=(HashIndex&&) noexcept;
  ~HashIndex();

  /// Copies the points, and returns the number of their set, counting from 0. All sets and queries
  /// have the same dimension, and either all or none have labels.
  int add(const PointsView& points, const Execution& execution = {});
  int size() const;

  Hits query(const PointsView& points, const QueryOptions& options = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace congeal::points
