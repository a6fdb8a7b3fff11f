#pragma once

#include "spatial/kd_tree.hpp"
#include "spatial/voxels.hpp"

namespace congeal::points {

/// In voxels, the least radius of a neighbourhood: it holds about a dozen points of a surface.
constexpr double kLeastReach = 1.8;

/// Runs body(first, last) over [0, size) in fixed chunks of whole blocks. `cost` is that of one
/// point, in pixels.
constexpr int kChunk = 512;
template <class Body>
void for_chunks(int size, double cost, Job& job, const Body& body) {
  job.parallel_for((size + kChunk - 1) / kChunk, cost * kChunk, [&](std::ptrdiff_t chunk) {
    body(int(chunk) * kChunk, std::min(size, int(chunk + 1) * kChunk));
  });
}

inline kernels::Pose to_kernel(const Matrix& pose) {
  kernels::Pose rows;
  Eigen::Map<Eigen::Matrix<float, 3, 4, Eigen::RowMajor>>(rows.rows[0]) =
      pose.topRows<3>().cast<float>();
  return rows;
}

/// For each query, the index of its nearest point (-1 for none) and their squared distance.
struct Nearest {
  std::vector<int> indices;
  std::vector<float> squares;
};

/// A point set at one scale, in its working frame. Every array is in the order of the tree.
struct Surface {
  /// `side` is that of the voxels, or if the points were not thinned about their spacing.
  Surface(const Thinned& thinned, double side);
  /// Fills in the normals, roughness and reach, from neighbourhoods no smaller than `radius`.
  void fit_planes(int dims, double radius, Job& job);

  int size() const { return tree.size(); }
  const Coordinates& points() const { return tree.points(); }
  /// The nearest point within `limit` of each query, once moved by `pose`.
  void search(const Coordinates& queries, const Matrix& pose, double limit, Nearest& found,
              Job& job) const;
  /// The indices of the points, by ascending row.
  std::vector<int> in_row_order() const;

  KdTree tree;
  double voxel;
  std::vector<int> rows;
  Coordinates normals;
  std::vector<float> roughness, reach;  ///< As in kernels::Planes.
  double usual_roughness = 1;           ///< The median: about 0.45 for points scattered at random.
};

}  // namespace congeal::points
