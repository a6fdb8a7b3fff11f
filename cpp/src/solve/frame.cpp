#include "solve/frame.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"

namespace congeal {
namespace {

// Small images get one coarse level all the same, down to this share of the coarsest side.
constexpr double kSmallImageShare = 0.6;

// World coordinates about the grid's centre, so that far-off origins cost no precision.
Matrix centred(const Grid& grid) {
  const Matrix world_from_index = to_matrix(grid.world_from_index);
  checked_inverse(world_from_index, "spacing");
  return linear_map(world_from_index.topLeftCorner<3, 3>()) * translation(-middle_of(grid.shape));
}

// The box around the pixels above a half, with a rim.
Box extent(const Image& mask) {
  const Shape& shape = mask.lattice.shape;
  Shape low = shape, high{};
  const float* value = mask.channel(0);
  for (int z = 0; z < shape[0]; ++z) {
    for (int y = 0; y < shape[1]; ++y) {
      for (int x = 0; x < shape[2]; ++x) {
        if (!(*value++ > 0.5f)) continue;
        low = {std::min(low[0], z), std::min(low[1], y), std::min(low[2], x)};
        high = {std::max(high[0], z), std::max(high[1], y), std::max(high[2], x)};
      }
    }
  }
  if (low == shape) return {{}, shape};
  for (int a = 0; a < 3; ++a) {
    low[a] = std::max(low[a] - 1, 0);
    high[a] = std::min(high[a] + 2, shape[a]) - low[a];
  }
  return {low, high};
}

}  // namespace

Frame::Frame(const Grid& grid, const ImageView& mask, double side, bool always_coarse)
    : grid_(grid) {
  const int dims = grid_.dims();
  const Lattice world{grid_.shape, centred(grid_)};
  // A power of two, so that scaling by it is exact.
  radius_ = std::exp2(
      std::ilogb(world.spacing().cwiseProduct(to_point(grid_.shape)).tail(dims).maxCoeff()) - 1);
  lattice_ = {grid_.shape, place(grid_, nullptr)};
  index_from_frame_ = lattice_.frame_from_index.inverse();
  finest_pixel_ = lattice_.spacing().tail(dims).minCoeff();

  Lattice looked_at = lattice_;
  if (mask.data) {
    mask_ = read(mask, {}, lattice_, {{}, grid_.shape}, {Tone{}});
    std::replace_if(mask_.channel(0), mask_.channel(1), [](float v) { return v > 0; }, 1.0f);
    looked_at = lattice_.crop(extent(mask_));
  }
  for (;; ++levels_) {
    // A thin box stops halving sooner, but a funnel, which has no mask, must have every level.
    const auto size =
        std::min(looked_at.reduce(pixel(levels_)).size(), lattice_.reduce(pixel(levels_)).size());
    if (size < std::pow(levels_ == 1 && always_coarse ? side * kSmallImageShare : side, dims))
      break;
  }
}

int Frame::level_within(double side) const {
  int level = 0;
  while (level + 1 < levels_ && lattice(level).size() > std::pow(side, grid_.dims())) ++level;
  return level;
}

Matrix Frame::place(const Grid& grid, const Transform* start) const {
  if (!start) {
    Point scale = Point::Ones();
    scale.tail(grid.dims()) /= radius_;
    return scaling(scale) * centred(grid);
  }
  const Matrix placement = place(*start);
  // A homography may have any scale, but pixel sizes are read from the matrix.
  const Matrix unit = placement / placement.row(3).dot((to_point(grid.shape) / 2).homogeneous());
  checked_inverse(unit, "init");
  return unit;
}

Transform Frame::transform(const Matrix& placement, const Matrix& pose) const {
  const Matrix matrix = index_from_frame_ * pose.inverse() * placement;
  return to_transform(matrix(3, 3) != 0 ? matrix / std::abs(matrix(3, 3)) : matrix, grid_.dims());
}

Grid Frame::grid_of(const Lattice& lattice) const {
  Grid grid;
  grid.shape = lattice.shape;
  grid.world_from_index =
      grid_.world_from_index * transform(lattice.frame_from_index, Matrix::Identity());
  return grid;
}

Image Frame::wanted(int level, const Matrix& anchor) const {
  const bool masked = mask_.channels > 0;
  Image wanted(lattice(level), masked ? 1 : 0, false);
  if (!masked) return wanted;
  const Image mask = reduce(mask_, pixel(level));
  sample(mask, 0,
         mask.lattice.frame_from_index.inverse() * anchor * wanted.lattice.frame_from_index,
         wanted.lattice.shape, 0, wanted.channel(0));
  // Relative to the peak, so that a mask of thin lines or scattered pixels survives coarse levels.
  const auto least = float(kernels::get().range(channel_of(mask.view(), 0)).high / 3);
  std::transform(wanted.channel(0), wanted.channel(1), wanted.channel(0),
                 [least](float v) { return v > least ? 1.0f : 0.0f; });
  return read(wanted.view(), {}, wanted.lattice, extent(wanted), {Tone{}});
}

}  // namespace congeal
