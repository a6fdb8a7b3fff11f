// The hot loops on point sets. The rules of kernels.hpp hold here too.
#pragma once

#include "core/bits.hpp"
#include "kernels/kernels.hpp"

namespace congeal::kernels {

static constexpr std::ptrdiff_t padded(std::ptrdiff_t size) {
  return (size + kBlock - 1) / kBlock * kBlock;
}

/// Points or directions, an array for each axis, readable up to a whole block.
struct Axes {
  const float *x, *y, *z;
};

constexpr int kLeafSize = 32;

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

/// An affine map, as the top three rows of its matrix.
struct Pose {
  float rows[3][4];
};

/// What the neighbours of each point say of the surface there.
struct Planes {
  float *x, *y, *z;  ///< The unit normal, of either sign.
  float* roughness;  ///< The variance along the normal over that across it: 0 if flat, 1 if round.
  float* reach;      ///< The radius of the neighbourhood.
};

/// A neighbourhood is widened until it holds this many points, its centre among them.
static constexpr int fewest_neighbours(int dims) { return dims == 3 ? 8 : 4; }

/// Points and normals, and which of them is in each pair: -1 for none, or null for all in turn.
struct Side {
  Axes points, normals;
  const int* indices;
};

enum class Distance { point, plane, both_planes };
enum class Loss { square, huber, cauchy };

/// One step of ICP. With r the moved source point less the target point, and W the metric, the
/// error of a pair is r' W r.
struct Pairs {
  Side source, target;
  Pose pose;
  float pivot[3];  ///< What the step turns and scales about.
  Distance distance;
  Loss loss;
  float knee;  ///< The error at which the loss leaves the square.
};

/// Three shifts, three turns and the scale, then the residual.
constexpr int kPoseColumns = 8;

/// A descriptor has kBins for each of kRings around its point.
constexpr int kRings = 4, kBins = 12, kDescriptorSize = kRings * kBins;

struct CloudKernels {
  /// For the queries [first, last), moved by `pose`: the nearest point closer than `limit`, or -1,
  /// and its squared distance. It is fastest if consecutive queries lie close together. Here and
  /// below, `first` is a multiple of kBlock, and outputs are written up to a whole block.
  void (*nearest)(const Tree&, const Axes& queries, int first, int last, const Pose& pose,
                  float limit, int* indices, float* squares);
  /// Fits a plane, or in 2-D a line, to the points within `radius` of each of the tree's own.
  void (*fit_planes)(const Tree&, int first, int last, int dims, float radius, const Planes&);
  /// Writes each pair's error (NaN for none), and the upper triangle, row by row, of the weighted
  /// sum of [J r]' W [J r].
  void (*linearise)(const Pairs&, int first, int last, float* errors, double* sums);

  /// Describes the surface within `radius` of each of the tree's points. Descriptors are stored in
  /// blocks, as [block][bin][kBlock].
  void (*describe)(const Tree&, const Axes& normals, int first, int last, float radius,
                   float* descriptors);
  /// For each of kBlock descriptors in one block: in each of kBlock interleaved parts of the
  /// `count` others, the most alike, and their dot product. Outputs are [query][part].
  void (*most_alike)(const float* block, const float* others, int count, int* indices,
                     float* products);

  /// counts[k] = the bits that `set` shares with row vertices[k] of a matrix of `words` a row.
  void (*count_common)(const std::uint64_t* rows, int words, const std::uint64_t* set,
                       const int* vertices, int count, int* counts);

  /// Sets bit j of `row`, which must be clear, where match j is compatible with match `i`.
  void (*compatible)(const Candidates&, const Compatibility&, int i, std::uint64_t* row);
};

const CloudKernels& clouds();

}  // namespace congeal::kernels
