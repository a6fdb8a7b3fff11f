// Searching a k-d tree with a query in each lane. Queries that lie close together visit nearly the
// same nodes, so they share one walk, and each point of a leaf is tested against all at once.
#pragma once

#include "kernels/triple.hpp"

namespace congeal::kernels {
namespace {

/// A split halves a box, so three times the range of a float's exponent, and a bit, bounds this.
constexpr int kDeepest = 1024;

inline Floats box_distance(const Node& node, const Triple& q) {
  const auto gap = [&](Floats value, int a) {
    return value - clamp(value, all<Floats>(node.low[a]), all<Floats>(node.high[a]));
  };
  const Triple d{gap(q.x, 0), gap(q.y, 1), gap(q.z, 2)};
  return dot(d, d);
}

/// Calls visit(j) for each point j that may be within the root of `bound` of a query, which the
/// visitor may lower. `skipped` lists the first points of leaves to leave out, then the tree's
/// size.
template <class Visit>
[[gnu::always_inline]] inline void walk(const Tree& tree, const Triple& q, const Floats& bound,
                                        const int* skipped, Visit visit) {
  // Most points of a leaf that the queries reach are outside the box around them all.
  const Floats radius = sqrt_lanes(bound) * 1.0001f;
  const auto lowest = [&](Floats axis) { return all<Floats>(min_lanes(axis - radius)); };
  const Triple low{lowest(q.x), lowest(q.y), lowest(q.z)},
      high{-lowest(-q.x), -lowest(-q.y), -lowest(-q.z)};
  const auto scan = [&](const Node& leaf) {
    static_assert(kLeafSize <= 64);
    std::uint64_t inside = 0;
    for (int k = 0; k < leaf.last - leaf.first; k += kLanes) {
      const Triple p = load_triple(tree.points, leaf.first + k), above = p - low, below = high - p;
      const Floats margin =
          min(min(min(above.x, below.x), min(above.y, below.y)), min(above.z, below.z));
      inside |= std::uint64_t{less_bits(margin, Floats{})} << k;
    }
    inside = ~inside & ~std::uint64_t{0} >> (64 - (leaf.last - leaf.first));
    for (; inside; inside &= inside - 1) visit(leaf.first + lowest_bit(inside));
  };

  int stack[kDeepest], depth = 0;
  for (int at = 0;;) {
    const Node& node = tree.nodes[at];
    if (less_bits(box_distance(node, q), bound)) {
      if (node.right) {
        stack[depth++] = node.right, ++at;
        continue;
      }
      while (*skipped < node.first) ++skipped;
      if (*skipped != node.first) scan(node);
    }
    if (depth == 0) return;
    at = stack[--depth];
  }
}

template <class Visit>
[[gnu::always_inline]] inline void walk(const Tree& tree, const Triple& q, const Floats& bound,
                                        Visit visit) {
  walk(tree, q, bound, &tree.size, visit);
}

/// The same, but first the leaves that the queries fall in, where a falling bound falls most.
template <class Visit>
[[gnu::always_inline]] inline void walk_from_home(const Tree& tree, const Triple& q,
                                                  const Floats& bound, Visit visit) {
  const Floats axes[] = {q.x, q.y, q.z};
  struct Branch {
    int node;
    unsigned lanes;
  } stack[kLanes];
  int homes[kLanes + 1], count = 0, depth = 0;
  for (Branch at{0, (1u << kLanes) - 1};;) {
    const Node& node = tree.nodes[at.node];
    if (node.right) {
      const unsigned left = at.lanes & less_bits(axes[node.axis], all<Floats>(node.split));
      stack[depth] = {node.right, at.lanes & ~left};
      depth += left != 0 && left != at.lanes;
      at = left ? Branch{at.node + 1, left} : Branch{node.right, at.lanes};
      continue;
    }
    for (int j = node.first; j < node.last; ++j) visit(j);
    homes[count++] = node.first;
    if (depth == 0) break;
    at = stack[--depth];
  }
  homes[count] = tree.size;
  walk(tree, q, bound, homes, visit);
}

inline void nearest(const Tree& tree, const Axes& queries, int first, int last, const Pose& pose,
                    float limit, int* indices, float* squares) {
  for (int i = first; i < last; i += kLanes) {
    const Triple q = move(pose, load_triple(queries, i, last));
    Floats best = all<Floats>(limit * limit);
    Ints found = all<Ints>(-1);
    if (less_bits(box_distance(tree.nodes[0], q), best)) {
      walk_from_home(tree, q, best, [&](int j) {
        const Triple d = repeat(tree.points, j) - q;
        const Floats square = dot(d, d);
        found = square < best ? all<Ints>(j) : found;
        best = min(square, best);
      });
    }
    store(indices + i, found), store(squares + i, best);
  }
}

}  // namespace
}  // namespace congeal::kernels
