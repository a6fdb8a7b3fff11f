#pragma once

#include "landmarks/problem.hpp"
#include "match/association.hpp"

namespace congeal::points::landmarks {

/// The vertices of a problem's association graph: every pair that the labels allow. Those of one
/// source point are consecutive, and the points with the fewest come first.
class Vertices {
 public:
  /// Throws std::invalid_argument, before it allocates, if the graph would be too large.
  explicit Vertices(const Problem& problem);

  int size() const { return int(pairs_.size()); }
  Pair operator[](int vertex) const { return pairs_[vertex]; }
  /// The first vertex of the next source point.
  int end_of_point(int vertex) const { return ends_[vertex]; }

  /// Two pairs are joined if they share no point and their distances differ by at most `slack`.
  Graph graph(double slack, Job& job) const {
    return associate(candidates_, scaled(slack), 0, job);
  }
  /// One row of that graph, which must be clear, from the vertex's own word on.
  void join(int vertex, double slack, std::uint64_t* row) const {
    const int first = vertex / 64 * 64;
    const kernels::Candidates rest{
        candidates_.source.view(first), candidates_.target.view(first), {}, {}, size() - first};
    kernels::clouds().compatible(rest, {scaled(slack), 0}, vertex - first, row + first / 64);
  }

  /// How far the error in PairSums may be off, for so many pairs.
  double rounding(int pairs) const { return 1e-13 * pairs * extent_ * extent_; }

 private:
  float scaled(double slack) const;

  Pairs pairs_;
  std::vector<int> ends_;
  Candidates candidates_;
  double extent_ = 0;
};

}  // namespace congeal::points::landmarks
