// The generalised Hough transform (Ballard 1981): poses vote, and those that agree make a peak.
#pragma once

#include <array>
#include <vector>

#include "congeal/points.hpp"
#include "core/parallel.hpp"
#include "geometry/matrix.hpp"

namespace congeal::points {

/// A sparse accumulator of poses, in up to 7 dimensions. Only bins that hold a vote take memory.
class Hough {
 public:
  static constexpr std::ptrdiff_t kMostVotes = 1 << 22;  // Under 100 bytes each, so 400 MB.

  struct Peak {
    Matrix pose;              ///< The mean of the votes at its top.
    std::vector<int> voters;  ///< Numbered in the order of voting.
  };

  /// The source lies within about `radius` of `centre`. Two poses agree if they put its points
  /// within about `tolerance` of each other, so that should cover the error of one vote.
  Hough(Model model, int dims, const Point& centre, double radius, double tolerance);

  /// Throws std::invalid_argument, with advice, past kMostVotes. The pose must be finite.
  void vote(const Matrix& pose);
  int size() const { return int(votes_.size()); }

  /// Up to `most` peaks, best first. No vote counts for two of them.
  std::vector<Peak> peaks(int most, Job& job) const;

 private:
  /// Where the centre lands (3), the log of the scale, then a quaternion (x, y, z, w >= 0), each
  /// scaled so that a change of 1 moves the source by the tolerance.
  using Vote = Eigen::Matrix<float, 8, 1>;

  std::vector<int> crowding(Job& job) const;
  Matrix pose_of(const Vote& vote) const;

  Model model_;
  int dims_;
  Point centre_;
  double tolerance_, lever_;
  std::vector<Vote> votes_;
};

}  // namespace congeal::points
