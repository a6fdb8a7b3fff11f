#include "joint/inputs.hpp"

#include "core/median.hpp"
#include "core/require.hpp"
#include "joint/item.hpp"
#include "kernels/feature_kernels.hpp"

namespace congeal {
namespace {

// The coarsest level keeps at least this many pixels a side: enough to tell one pose from another.
constexpr double kCoarsestSide2d = 20, kCoarsestSide3d = 12;

}  // namespace

void check_inputs(const std::vector<ImageView>& items, const CongealOptions& options) {
  require(items.size() >= 2, "congealing needs at least two items, and got ", items.size());
  check_items(items, options);
}

void check_items(const std::vector<ImageView>& items, const CongealOptions& options) {
  const std::size_t count = items.size();
  require(options.clusters >= 2 && options.clusters <= kernels::Clusters::kMost,
          "clusters must be from 2 to ", kernels::Clusters::kMost);
  require(options.item_masks.empty() || options.item_masks.size() == count, "item_masks has ",
          options.item_masks.size(), " masks for ", count, " items");
  require(options.init.empty() || options.init.size() == count, "init has ", options.init.size(),
          " transforms for ", count, " items");
  require(!options.reference || std::size_t(*options.reference) < count,
          "reference must be the index of one of the ", count, " items");
  require(options.max_shift >= 0, "max_shift must not be negative");
  require(options.max_rotation >= 0, "max_rotation must not be negative");
  require(options.max_scale >= 1, "max_scale is a ratio of at least 1, such as 1.2");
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

namespace {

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

}  // namespace

Grid template_grid(const std::vector<ImageView>& items, const CongealOptions& options) {
  Grid grid = items[options.reference.value_or(0)].grid;
  if (options.shape) {
    grid.shape = *options.shape;
  } else if (!options.reference) {
    grid.shape = median_shape(items);
  }
  return grid;
}

Frame template_frame(const Grid& grid, const CongealOptions& options) {
  check_grid(grid, "the template");
  if (options.mask) check_window(*options.mask, grid.shape, "mask");
  // The edges of distinct objects mislead at a size at which their grey levels still help.
  return {grid, options.mask.value_or(ImageView{}),
          grid.dims() == 2 ? kCoarsestSide2d : kCoarsestSide3d, !is_of_edges(options.features)};
}

unsigned shift_through(const Grid& grid, const CongealOptions& options) {
  for (int a = 0; a < 3 && grid.dims() == 3 && (options.ordered || !options.scanner); ++a) {
    if (is_thin(grid.shape, a)) return lock::shift_z << a;
  }
  return 0;
}

unsigned locked_on(const Grid& grid, const CongealOptions& options) {
  const unsigned through = shift_through(grid, options);
  const unsigned across = through ? (lock::shift_z | lock::shift_y | lock::shift_x) ^ through : 0;
  return options.lock | across * lock::rotation_z | across * lock::shear_z;
}

Family family_of(const Grid& grid, Model model, unsigned locked) {
  if (!locked) return {model, grid.dims()};
  // Planes may be skewed, as by a tilted gantry; z is their normal.
  const Eigen::Matrix3d steps = to_matrix(grid.world_from_index).topLeftCorner<3, 3>();
  Eigen::Matrix3d axes;
  axes.col(2) = steps.col(2).normalized();
  axes.col(0) = steps.col(1).cross(steps.col(2)).normalized();
  axes.col(1) = axes.col(2).cross(axes.col(0));
  return {model, grid.dims(), locked, linear_map(axes)};
}

Family family_of(const Grid& grid, const CongealOptions& options) {
  Family family = family_of(grid, options.model, locked_on(grid, options));
  require(family.size() > 0, "lock leaves the model nothing to change");
  return family;
}

bool is_bounded(const Bounds& bounds) {
  return std::isfinite(std::min({bounds.max_shift, bounds.max_rotation, bounds.max_scale}));
}

Limits limits_of(const Frame& frame, const Bounds& bounds, const Family& family) {
  return {family.dims(),
          bounds.max_shift / frame.radius(),
          bounds.max_rotation * double(EIGEN_PI) / 180,
          bounds.max_scale,
          Matrix::Identity(),
          family.locked()};
}

}  // namespace congeal
