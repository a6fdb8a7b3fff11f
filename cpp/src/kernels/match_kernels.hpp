// The hot loops of RANSAC. The rules of kernels.hpp hold here too.
#pragma once

#include "geometry/moments.hpp"
#include "kernels/cloud_kernels.hpp"

namespace congeal::kernels {

/// Source point i with target point i. The weights are 0 from `size` to the end of its block.
struct Matches {
  Axes source, target;
  const float* weights;
  int size, dims;
  bool projective;
};

/// A matrix as the core has it, and the square of how far a match may miss.
struct Trial {
  float pose[4][4];
  float square;
  float peak;  ///< As fit_weight takes it.
};

/// The same two in doubles, for a pose that is not projective. The source's three axes and then the
/// target's lie `stride` apart.
struct ExactMatches {
  const double* axes;
  std::ptrdiff_t stride;
  const float* weights;
  int size, dims;
};

struct ExactTrial {
  double pose[3][4];
  double square, peak;
};

/// Weighted sums of the products of 1, a source's coordinates and its target's.
using PairTerms = double[7][7];

/// Tukey's weight times Cauchy's, for a miss whose square is `share` of the most allowed.
template <class V, class T>
static V fit_weight(V share, T peak) {
  return (1 - share) * (1 - share) / (1 + peak * share);
}

/// What a transform keeps, so that a sample of right matches must keep it too.
enum class Invariant { none, radii, lengths, ratios, turns };

struct Screen {
  Invariant invariant;
  int points;   ///< In a sample.
  float slack;  ///< How much a length may change or, for `turns`, the greatest ratio of depths.
};

struct MatchKernels {
  /// Bit i is set if the sample of rows first[0] + i, first[1] + i, ... passes, for i < kBlock.
  unsigned (*screen)(const Matches&, const Screen&, const int* first);
  /// The weighted sum over inliers of (1 - miss^2 / square)^2. The rows must be in random order: it
  /// returns 0 as soon as those seen make it unlikely that the sum will pass `bar`.
  float (*support)(const Matches&, const Trial&, float bar);
  /// Lists the inliers until there are at least `most`, which it may pass by less than a block.
  /// Returns how many it listed.
  int (*inliers)(const Matches&, const Trial&, int most, int* rows);
  /// The sums that improve a homography, with each inlier weighted by fit_weight.
  void (*moments)(const Matches&, const Trial&, Moments<double>&);
  /// Those for any other model, over whole lanes. In 2-D, the first axis's terms are not written.
  void (*sum_pairs)(const ExactMatches&, const ExactTrial&, PairTerms&);
};

const MatchKernels& matches();

}  // namespace congeal::kernels
