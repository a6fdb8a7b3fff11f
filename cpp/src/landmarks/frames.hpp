#pragma once

#include "landmarks/bases.hpp"
#include "match/hashing.hpp"

namespace congeal::points::landmarks {

/// A set's local frames, hashed: each point with every two of its nearest neighbours. They take 114
/// bytes a point.
class Frames {
 public:
  Frames(const Set& set, double tolerance, Job& job);

  /// Whether a triangle as wide as the base is likely to be among them.
  bool reaches(const Base& base) const { return base.sides[0] <= reach_; }
  /// As `walk`, for the triangles that are frames. The problem's target must be this set.
  void look_up(const Problem& problem, const Base& base, Meter& meter,
               const VisitTriangle& visit) const;

 private:
  static constexpr int kNeighbours = 6, kPerPoint = kNeighbours * (kNeighbours - 1) / 2;

  Triangle frame(std::uint32_t entry) const;

  std::vector<std::array<int, kNeighbours>> neighbours_;
  double reach_ = -1;
  FrameTable table_;
};

}  // namespace congeal::points::landmarks
