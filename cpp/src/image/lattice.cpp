#include "image/lattice.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {

Shape Lattice::halving(double pixel) const {
  constexpr int kShortestToHalve = 11;  // Leaves a few pixels inside the rim.
  const Point step = spacing();
  Shape steps;
  for (int a = 0; a < 3; ++a) {
    steps[a] = shape[a] >= kShortestToHalve && step[a] * std::sqrt(2) < pixel ? 2 : 1;
  }
  return steps;
}

Lattice Lattice::thin(const Shape& steps) const {
  Lattice thinned{shape, frame_from_index * scaling(to_point(steps))};
  for (int a = 0; a < 3; ++a) thinned.shape[a] = (shape[a] + steps[a] - 1) / steps[a];
  return thinned;
}

Lattice Lattice::reduce(double pixel) const {
  const Shape steps = halving(pixel);
  return volume(steps) == 1 ? *this : thin(steps).reduce(pixel);
}

Box Lattice::cover(const Shape& other, const Matrix& index_from_other, int margin) const {
  const Eigen::AlignedBox3d extent(Point::Zero(), to_point(other) - Point::Ones());
  Eigen::AlignedBox3d covered;
  for (int i = 0; i < 8; i += other[0] > 1 ? 1 : 2) {
    covered.extend(map_point(index_from_other, extent.corner(Eigen::AlignedBox3d::CornerType(i))));
  }
  Box box;
  for (int a = 0; a < 3; ++a) {
    const auto within = [&](double index) {
      return index > 0 ? int(std::min(index, shape[a] - 1.0)) : 0;
    };
    box.corner[a] = within(covered.min()[a] - margin);
    box.shape[a] = std::max(within(covered.max()[a] + margin + 1) - box.corner[a], 0) + 1;
  }
  return box;
}

}  // namespace congeal
