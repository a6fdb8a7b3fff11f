#pragma once

#include "cloud/surface.hpp"
#include "cloud/survey.hpp"

namespace congeal::points {

/// How the finest level of a cloud is made.
struct Thinning {
  double voxel;  ///< In the caller's units.
  bool merge;    ///< If not, only duplicates are dropped, and `voxel` is just the scale to work at.
  double side = 1;  ///< The voxel, in working units.
};

/// The thinning that keeps all that a pose can gain from, for a set of this survey.
Thinning thinning_for(const Survey& survey, int dims);
/// For two sets: fine enough for the smaller, but no finer than the sparser.
Thinning thinning_for(const Survey& a, const Survey& b, int dims);

/// What a cloud is made from.
struct Scan {
  PointsView view;
  const char* name;
  Point middle;

  Scan(const PointsView& points, const char* what)
      : view(points), name(what), middle(middle_of(points, what)) {}
};

/// A point set at every scale: the voxels double in size from each level to the next.
class Cloud {
 public:
  Cloud(const Scan& scan, const Thinning& thinning, Job& job);
  /// Makes two at once.
  static std::pair<Cloud, Cloud> pair(const Scan& a, const Thinning& for_a, const Scan& b,
                                      const Thinning& for_b, Job& job);

  /// On the smoothest level.
  double roughness() const;

  int dims;
  Placement placement;
  bool merged;
  std::vector<Surface> levels;
  /// For each point of the finest level, where the row that stands for it lies.
  Coordinates samples;

 private:
  Cloud() = default;
  void index(const Scan& scan, const Thinning& thinning, Job& job);
  void coarsen(Job& job);
  void fit_planes(std::size_t first_level, Job& job);
};

}  // namespace congeal::points
