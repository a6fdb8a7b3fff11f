#pragma once

#include "core/parallel.hpp"
#include "spatial/rows.hpp"

namespace congeal::points {

/// The middle of a set: a median, so that strays do not move it. Throws std::invalid_argument,
/// naming `what`, if no row is finite.
Point middle_of(const PointsView& view, const char* what);

/// Whether 3-D points lie on a line, about which they are free to turn.
bool is_line(const PointsView& view);

/// How large and dense a set is, from a sample of its rows. It does not depend on the pose.
class Survey {
 public:
  Survey(const PointsView& view, const Point& middle, Job& job);

  /// The voxel size at which about `count` voxels would be occupied, were the points dense enough.
  double voxel_for(double count) const;
  /// The usual distance between neighbours.
  double spacing() const { return voxel_for(rows_); }
  /// About how many rows are finite and distinct.
  double rows() const { return rows_; }
  /// Of the same set, enlarged.
  Survey scaled(double factor) const {
    Survey larger = *this;
    return larger.voxel_ *= factor, larger;
  }

 private:
  int dims_;
  double rows_;
  double voxel_ = 1, count_ = 1;  ///< One such pair.
};

}  // namespace congeal::points
