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
  MatchSet(const PointsView& sources, const PointsView& targets, const std::vector<int>& rows,
           const ConsensusOptions& options);

  int size() const { return int(order.size()); }
  Point source(int row) const { return axes_.block<1, 3>(row, 0); }
  Point target(int row) const { return axes_.block<1, 3>(row, 3); }
  kernels::Matches view(const MatchBlocks& blocks) const;
  /// Of the first `count` rows.
  kernels::ExactMatches exact_view(int count) const {
    return {axes_.data(), axes_.rows(), weights.data(), count, dims};
  }
  kernels::Trial trial(const Matrix& pose, double radius) const;
  /// The first `most` rows that miss by less than `radius`, to the precision of floats.
  std::vector<int> within(const Matrix& pose, double radius, int most) const;
  /// The squared distance in the target; infinite beyond a homography's horizon.
  double miss(const Matrix& pose, int row) const {
    const auto moved = [&](int a) {
      return pose(a, 0) * axes_(row, 0) + pose(a, 1) * axes_(row, 1) + pose(a, 2) * axes_(row, 2) +
             pose(a, 3);
    };
    const double depth = model == Model::homography ? moved(3) : 1;
    const auto gap = [&](int a) { return moved(a) - depth * axes_(row, 3 + a); };
    const double square = gap(0) * gap(0) + gap(1) * gap(1) + gap(2) * gap(2);
    return depth > 0 ? square / (depth * depth) : INFINITY;
  }
  /// The same pose in the caller's coordinates.
  Matrix restored(const Matrix& pose) const;

  Model model;
  int dims, sample_size;
  double threshold;
  /// The target's unit, in the caller's.
  double target_scale;
  /// The place in the caller's list of rows for each of ours.
  std::vector<int> order;
  /// Matches whose targets share a cell, as wide as the threshold, share one vote. A pose then
  /// gains nothing from repeats, or by sending every point to where many targets crowd.
  std::vector<float> weights;
  /// `ranked` has the caller's order, and is empty unless that is best first.
  MatchBlocks shuffled, ranked;

 private:
  /// A column for each axis of the source and then of the target, padded with zeros to a block.
  Eigen::Matrix<double, Eigen::Dynamic, 6> axes_;
  Point source_centre_, target_centre_;
  double source_scale_;
};

}  // namespace congeal::points
