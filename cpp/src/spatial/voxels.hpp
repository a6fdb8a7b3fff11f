#pragma once

#include "core/parallel.hpp"
#include "spatial/coordinates.hpp"
#include "spatial/rows.hpp"

namespace congeal::points {

/// The working frame of a set: (point - origin) / unit, in which floats are precise enough.
struct Placement {
  Point origin = Point::Zero();
  double unit = 1;

  Point to_working(const Point& point) const { return (point - origin) / unit; }
};

/// The mean of the points in each voxel that has any, and the row of the first.
struct Thinned {
  Coordinates points;
  std::vector<int> rows;
};

/// Thins `view` to voxels whose side is `side` working units, in the working frame. Points more
/// than 2^30 voxels from the origin are left out, as are those that are not finite.
Thinned thin(const PointsView& view, const Placement& placement, double side, Job& job);

}  // namespace congeal::points
