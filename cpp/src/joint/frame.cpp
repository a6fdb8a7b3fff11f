#include "joint/frame.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "core/require.hpp"
#include "image/filter.hpp"

namespace congeal {
namespace {

// The coarsest level keeps at least this many pixels a side: enough to tell one pose from another.
constexpr double kCoarsestSide2d = 20, kCoarsestSide3d = 12;
// Small images get one coarse level all the same, down to this share of that side.
constexpr double kSmallImageShare = 0.6;

void check(const std::vector<ImageView>& items, const CongealOptions& options) {
  const std::size_t count = items.size();
  require(count >= 2, "congealing needs at least two items, and got ", count);
  require(options.item_masks.empty() || options.item_masks.size() == count, "item_masks has ",
          options.item_masks.size(), " masks for ", count, " items");
  require(options.init.empty() || options.init.size() == count, "init has ", options.init.size(),
          " transforms for ", count, " items");
  require(!options.reference || std::size_t(*options.reference) < count,
          "reference must be the index of one of the ", count, " items");
  require(options.bounds.shift >= 0, "max_shift must not be negative");
  require(options.bounds.rotation >= 0, "max_rotation must not be negative");
  require(options.bounds.scale >= 1, "max_scale is a ratio of at least 1, such as 1.2");
  const int dims = items[0].grid.dims();
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = "item " + std::to_string(i);
    check_view(items[i], name);
    require(items[i].grid.dims() == dims, name, " and item 0 differ in dimension");
    require(items[i].channels == items[0].channels, name, " has ", items[i].channels,
            " channels, but item 0 has ", items[0].channels);
    require(options.init.empty() || options.init[i].dims() == dims, "init for ", name, " is not ",
            dims, "-D");
    if (!options.item_masks.empty() && options.item_masks[i].data) {
      check_mask(options.item_masks[i], items[i].grid.shape, "the mask of " + name);
    }
  }
}

// The median, so that one stray picture does not resize the output.
Shape median_shape(const std::vector<ImageView>& items) {
  Shape shape;
  std::vector<double> lengths(items.size());
  for (int a = 0; a < 3; ++a) {
    for (std::size_t i = 0; i < items.size(); ++i) lengths[i] = items[i].grid.shape[a];
    shape[a] = int(median(lengths));
  }
  return shape;
}

// World coordinates about the grid's centre, so that far-off origins cost no precision.
Matrix centred(const Grid& grid) {
  const Matrix world_from_index = to_matrix(grid.world_from_index);
  checked_inverse(world_from_index, "spacing");
  return linear_map(world_from_index.topLeftCorner<3, 3>()) *
         translation((Point::Ones() - to_point(grid.shape)) / 2);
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

Frame::Frame(const std::vector<ImageView>& items, const CongealOptions& options) {
  check(items, options);
  grid_ = items[options.reference.value_or(0)].grid;
  if (options.shape) {
    grid_.shape = *options.shape;
  } else if (!options.reference) {
    grid_.shape = median_shape(items);
  }
  check_grid(grid_, "the template");

  const int dims = grid_.dims();
  const Lattice world{grid_.shape, centred(grid_)};
  // A power of two, so that scaling by it is exact.
  radius_ = std::exp2(
      std::ilogb(world.spacing().cwiseProduct(to_point(grid_.shape)).tail(dims).maxCoeff()) - 1);
  Point scale = Point::Ones();
  scale.tail(dims) /= radius_;
  lattice_ = {grid_.shape, scaling(scale) * world.frame_from_index};
  index_from_frame_ = lattice_.frame_from_index.inverse();
  finest_pixel_ = lattice_.spacing().tail(dims).minCoeff();

  for (std::size_t i = 0; i < items.size(); ++i) {
    placements_.push_back(options.init.empty()
                              ? Matrix(scaling(scale) * centred(items[i].grid))
                              : lattice_.frame_from_index * to_matrix(options.init[i]));
    checked_inverse(placements_[i], "init");
    // A homography may have any scale, but pixel sizes are read from the matrix.
    placements_[i] /= placements_[i].row(3).dot((to_point(items[i].grid.shape) / 2).homogeneous());
  }

  Lattice looked_at = lattice_;
  if (options.mask) {
    check_mask(*options.mask, grid_.shape, "mask");
    require(kernels::get().range(channel_of(*options.mask, 0)).high > 0,
            "mask is False everywhere");
    mask_ = read(*options.mask, {}, lattice_, {{}, grid_.shape}, {Tone{}});
    std::replace_if(mask_.channel(0), mask_.channel(1), [](float v) { return v > 0; }, 1.0f);
    looked_at = lattice_.crop(extent(mask_));
  }
  const double side = dims == 2 ? kCoarsestSide2d : kCoarsestSide3d;
  for (;; ++levels_) {
    const Lattice next = looked_at.reduce(pixel(levels_));
    if (next.size() < std::pow(levels_ == 1 ? side * kSmallImageShare : side, dims)) break;
  }
}

Transform Frame::transform(std::size_t item, const Matrix& pose) const {
  const Matrix matrix = index_from_frame_ * pose.inverse() * placements_[item];
  return to_transform(matrix(3, 3) != 0 ? matrix / std::abs(matrix(3, 3)) : matrix, grid_.dims());
}

Image Frame::wanted(int level, const Matrix& anchor) const {
  const bool masked = mask_.channels > 0;
  Image wanted(lattice_.reduce(pixel(level)), masked ? 1 : 0, false);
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
