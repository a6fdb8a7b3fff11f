// The hot loops on point sets. The rules of kernels.hpp hold here too.
#pragma once

#include "kernels/kernels.hpp"

namespace congeal::kernels {

static constexpr std::ptrdiff_t padded(std::ptrdiff_t size) {
  return (size + kBlock - 1) / kBlock * kBlock;
}

/// Points or directions, an array for each axis, readable up to a whole block.
struct Axes {
  const float *x, *y, *z;
};

/// A node of a k-d tree. Its left child comes next, and a leaf has `right` 0.
struct Node {
  float low[3], high[3];
  int right;
  int axis;
  float split;
  int first, last;  ///< A leaf's points.
};

struct Tree {
  const Node* nodes;
  Axes points;
  int size;
};

/// Candidate matches: source point i with target point i. The normals may be null.
struct Candidates {
  Axes source, target, source_normals, target_normals;
  int size;
};

/// When two matches can both be right: the distance between the sources and that between the
/// targets differ by at most `slack` and exceed `apart`, and the angles of any normals agree.
struct Compatibility {
  float slack, apart;
};

struct CloudKernels {
  /// Sets bit j of `row`, which must be clear, where match j is compatible with match `i`.
  void (*compatible)(const Candidates&, const Compatibility&, int i, std::uint64_t* row);
};

const CloudKernels& clouds();

}  // namespace congeal::kernels
