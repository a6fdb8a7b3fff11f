// Matches as the search and the verdict read them.
#pragma once

#include "kernels/match_kernels.hpp"
#include "match/consensus.hpp"

namespace congeal::points {

/// Poses are scored out to this many thresholds, where a match's vote has faded to nothing.
constexpr double kScoredRadius = 1.5;
/// Floats cannot tell smaller misses, in a set of unit size, from their own rounding.
constexpr double kLeastRadius = 1e-5;

/// The matches in a minimal sample.
int minimal_matches(Model model, int dims);

/// Both sides as floats, with the first rows repeated after the last, so that a block may start at
/// any row.
struct MatchBlocks {
  Coordinates source, target;
};

/// The matches shuffled, so that any run of rows is a fair sample, then centred and scaled to about
/// unit size. Poses and distances are in those terms.
class MatchSet {
 public:
  MatchSet(const std::vector<Point>& sources, const std::vector<Point>& targets,
           const ConsensusOptions& options);

  int size() const { return int(source.size()); }
  kernels::Matches view(const MatchBlocks& blocks) const;
  kernels::Trial trial(const Matrix& pose, double radius) const;
  /// The first `most` rows that miss by less than `radius`, to the precision of floats.
  std::vector<int> within(const Matrix& pose, double radius, int most) const;
  /// The squared distance in the target; infinite beyond a homography's horizon.
  double miss(const Matrix& pose, int row) const {
    const Eigen::Vector4d moved = pose * source[row].homogeneous();
    if (model != Model::homography) return (moved.head<3>() - target[row]).squaredNorm();
    return moved[3] > 0 ? (moved.hnormalized() - target[row]).squaredNorm() : INFINITY;
  }
  /// The same pose in the caller's coordinates.
  Matrix restored(const Matrix& pose) const;

  Model model;
  int dims, sample_size;
  double threshold;
  /// The target's unit, in the caller's.
  double target_scale;
  std::vector<Point> source, target;
  /// The caller's row for each of ours.
  std::vector<int> order;
  /// Matches whose targets share a cell, as wide as the threshold, share one vote. A pose then
  /// gains nothing from repeats, or by sending every point to where many targets crowd.
  std::vector<float> weights;
  /// `ranked` has the caller's order, and is empty unless that is best first.
  MatchBlocks shuffled, ranked;

 private:
  Point source_centre_, target_centre_;
  double source_scale_;
};

}  // namespace congeal::points
