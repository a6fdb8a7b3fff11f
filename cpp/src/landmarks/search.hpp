// What every method proposes its poses to.
#pragma once

#include "landmarks/grow.hpp"

namespace congeal::points::landmarks {

/// Keeps the best distinct matches of one problem, and knows when more search is pointless.
class Search {
 public:
  struct Wanted {
    int matches = 8;  ///< How many to keep.
    int fewest = 1;   ///< The pairs that a match needs.
    /// Whether matches must beat chance and lie on different points of the target.
    bool instances = false;
  };

  Search(const Problem& matching, Wanted wish, std::uint64_t seed, Meter& work)
      : problem(matching), wanted(wish), meter(work), random(seed) {}

  const Problem& problem;
  const Wanted wanted;
  Meter& meter;
  Random random;

  /// Best first.
  const std::vector<Match>& matches() const { return matches_; }
  /// Empty if there is none.
  const Match& best() const;
  /// Whether the best beats chance.
  bool significant();
  /// Whether the best holds all that can match, or is significant and either large or found so
  /// often that a larger match would have been found too. Instances are settled when no new one
  /// comes.
  bool settled();

  void offer(Match match);
  /// Tries the poses of the target's triangles that find(visit) visits.
  void try_base(const Base& base, const std::function<void(const VisitTriangle&)>& find);
  /// Records that a base was tried against the whole target, unless the meter ran out.
  void cover(double slack);
  /// How many bases were, at a slack that allows for noise. The exact methods count as one.
  int covered = 0;

 private:
  bool same(const Match& a, const Match& b) const;

  std::vector<Match> matches_;
  std::optional<bool> significant_;
  int confirmations_ = 0;
};

/// The root-mean-square distance between where two poses put the match's source points.
double disagreement(const Problem& problem, const Match& match, const Matrix& pose);
/// How many points on one side, 0 for the source or 1 for the target, both matches use.
int shared_points(const Match& a, const Match& b, int side);

}  // namespace congeal::points::landmarks
