#include "cloud/surface.hpp"

#include "core/median.hpp"

namespace congeal::points {

Surface::Surface(const Thinned& thinned, double side) : tree(thinned.points), voxel(side) {
  rows.reserve(size());
  for (const int i : tree.order()) rows.push_back(thinned.rows[i]);
}

void Surface::fit_planes(int dims, double radius, Job& job) {
  normals = Coordinates(size());
  roughness.resize(kernels::padded(size())), reach.resize(roughness.size());
  const kernels::Planes planes{normals.axis(0), normals.axis(1), normals.axis(2), roughness.data(),
                               reach.data()};
  for_chunks(size(), 30, job, [&](int first, int last) {
    kernels::clouds().fit_planes(tree.view(), first, last, dims, float(radius), planes);
    // The scatter around a far stray is lost in rounding. One NaN would spoil every sum.
    for (int i = first; i < last; ++i) {
      if (!(roughness[i] > 0)) normals.set(i, Vector::UnitZ()), roughness[i] = 1;
    }
  });
  if (size() >= 4 * kernels::fewest_neighbours(dims))
    usual_roughness = rough_quantile(roughness.data(), size(), 0.5);
}

void Surface::search(const Coordinates& queries, const Matrix& pose, double limit, Nearest& found,
                     Job& job) const {
  found.indices.resize(kernels::padded(queries.size())), found.squares.resize(found.indices.size());
  const kernels::Pose moved = to_kernel(pose);
  for_chunks(queries.size(), 25, job, [&](int first, int last) {
    kernels::clouds().nearest(tree.view(), queries.view(), first, last, moved, float(limit),
                              found.indices.data(), found.squares.data());
  });
}

std::vector<int> Surface::in_row_order() const {
  std::vector<int> indices(size());
  for (int i = 0; i < size(); ++i) indices[tree.order()[i]] = i;
  return indices;
}

}  // namespace congeal::points
