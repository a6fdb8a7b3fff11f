// Two sets to be matched, and the way from a rough pose to a match that every method shares.
#pragma once

#include "geometry/fit.hpp"
#include "landmarks/set.hpp"

namespace congeal::points::landmarks {

/// A source point and a target point.
using Pair = std::array<int, 2>;
using Pairs = std::vector<Pair>;

/// Pairs that use no point twice, with their pose and its summed squared error.
struct Match {
  Matrix pose = Matrix::Identity();
  Pairs pairs;
  double error = 0;

  int size() const { return int(pairs.size()); }
  double rmsd() const { return std::sqrt(error / size()); }
  bool beats(const Match& other) const {
    return size() != other.size() ? size() > other.size() : error < other.error;
  }
};

/// map_point, for a pose that is known to be affine.
inline Point moved(const Matrix& pose, const Point& point) {
  return pose.topLeftCorner<3, 3>() * point + pose.topRightCorner<3, 1>();
}

struct Problem {
  /// With a tolerance of 0, a first one is derived from the sets.
  Problem(const Set& from, const Set& to, Model free, double given);

  const Set &source, &target;
  Model model;
  bool derived;
  double tolerance;
  /// Whether it is the source's mirror image that is matched. Poses then hold the reflection.
  bool mirrored = false;
  /// For each source point, the target points that it may match.
  std::vector<Group> partners;

  /// The most pairs that the labels allow, and the number of pairs to choose from.
  int most_pairs = 0;
  std::ptrdiff_t candidates = 0;

  /// That of the denser set, in the target's units.
  double spacing() const;
  double square(const Matrix& pose, Pair pair) const {
    return (moved(pose, source[pair[0]]) - target[pair[1]]).squaredNorm();
  }
  std::vector<double> squares(const Match& match) const;
  bool holds(const Matrix& pose, const Pairs& pairs) const;
  bool holds(const Match& match) const { return holds(match.pose, match.pairs); }
  /// Whether every pair is within the tolerance, or can be brought there. A small match that leaves
  /// no point out is not given up for the sake of least squares: its pose is moved just enough.
  bool make_hold(Match& match) const;
  /// Whether that may be done to a match of so many pairs.
  bool may_bend(int pairs) const;

  Matrix fit(const Pair* pairs, int count) const;
  Match fit(Pairs pairs) const;
  Match measured(const Matrix& pose, Pairs pairs) const;
  /// Pairs the given source points with target points within `reach`, closest first.
  Pairs assign(const Matrix& pose, double reach, const std::vector<int>& points) const;
  /// The best match near a pose, with every pair within the tolerance. It may be empty.
  Match polish(const Matrix& pose) const;
  /// Moves a derived tolerance to what the match's residuals call for, and matches again.
  Match retune(Match match);

  /// In the caller's rows and coordinates, with no status. `swapped` says that the caller's source
  /// is the target here.
  Registration report(const Match& match, bool swapped) const;
};

/// The order of Match::beats.
inline bool ranks_before(const Registration& a, const Registration& b) {
  const std::size_t first = a.correspondences.size(), second = b.correspondences.size();
  return first != second ? first > second : a.rmse < b.rmse;
}

}  // namespace congeal::points::landmarks
