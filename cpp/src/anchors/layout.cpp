#include "anchors/layout.hpp"

#include <algorithm>
#include <cmath>

#include "anchors/region.hpp"
#include "congeal/mean.hpp"
#include "core/require.hpp"
#include "image/body.hpp"
#include "image/filter.hpp"
#include "image/pyramid.hpp"
#include "image/values.hpp"

namespace congeal {
namespace {

// By default this many windows span a scan's main body, or else the grid.
constexpr double kAcrossBody = 6, kAcrossGrid = 10;
// That body is found in this many items, at about this many pixels a side.
constexpr std::size_t kBodyVoters = 7;
constexpr double kBodySide = 60;

// How many pixels should span a window, so that it holds some hundreds; and how few may.
int wanted_side(int dims) { return dims == 3 ? 9 : 19; }
int least_side(int dims) { return dims == 3 ? 5 : 11; }

// The pixels of a mask that are above a half: how many, and the box of their indices.
struct Extent {
  double count = 0;
  Eigen::AlignedBox3d box;

  explicit Extent(const Image& mask) {
    const Shape& shape = mask.lattice.shape;
    const float* value = mask.channel(0);
    for (int z = 0; z < shape[0]; ++z) {
      for (int y = 0; y < shape[1]; ++y) {
        for (int x = 0; x < shape[2]; ++x) {
          if (*value++ > 0.5f) count += 1, box.extend(Point(z, y, x));
        }
      }
    }
  }
};

// The share of a few items whose main body holds each pixel. Their mean would not do, since it
// blurs the gap that parts a brain from its scalp.
Image common_body(const std::vector<ImageView>& items, const Lattice& lattice, double pixel) {
  const std::size_t voters = std::min(items.size(), kBodyVoters);
  Image votes(lattice.reduce(pixel), 1, false), shares(lattice, 1, false);
  values(votes).setZero();
  for (std::size_t k = 0; k < voters; ++k) {
    const ImageView& item = items[k * items.size() / voters];
    const Pyramid pyramid(item, {}, lattice.frame_from_index, unit_tones(item, {}), pixel, 1);
    values(votes) += values(main_body(pyramid.read(0))) / float(voters);
  }
  sample(votes, 0, votes.lattice.frame_from_index.inverse() * lattice.frame_from_index,
         lattice.shape, 0, shares.channel(0));
  return shares;
}

// In units of the finest pixel: the power of two that brings a window nearest to the wanted side.
double pixel_for(double window, int dims) {
  return std::exp2(std::max(std::round(std::log2(window / wanted_side(dims))), 0.0));
}

}  // namespace

Layout lay_out(const std::vector<ImageView>& aligned, const AnchorOptions& options) {
  const Grid& grid = aligned[0].grid;
  const int dims = grid.dims();
  const Matrix world_from_index = to_matrix(grid.world_from_index);
  const Matrix index_from_world = checked_inverse(world_from_index, "spacing");
  // Lengths are in units of the finest pixel from here on.
  Point spacing = Lattice{grid.shape, world_from_index}.spacing();
  const double finest = spacing.tail(dims).minCoeff();
  spacing.tail(dims) /= finest;
  const auto width = [&](double pixels) { return std::pow(pixels * spacing.prod(), 1.0 / dims); };

  Image mean({grid.shape, scaling(spacing)}, 1, false);
  mean_image(aligned, {}, mean.channel(0), {options.execution.workers, {}});
  const double size = width(double(grid.size()));
  Image wanted = options.scanner ? common_body(aligned, mean.lattice, size / kBodySide)
                                 : Image(mean.lattice, 1, false);
  double window = options.scanner ? width(Extent(wanted).count) / kAcrossBody : 0;
  if (window == 0) {
    values(wanted).setOnes();
    window = size / kAcrossGrid;
  }
  window = options.window ? *options.window / finest : std::max<double>(window, wanted_side(dims));
  require(window >= least_side(dims) - 1e-3, "window must be at least ", least_side(dims) * finest,
          ", which is ", least_side(dims), " pixels");
  require(!options.window || window <= spacing.cwiseProduct(to_point(grid.shape)).maxCoeff(),
          "window is wider than the items");
  if (options.mask) wanted = read(*options.mask, {}, mean.lattice, {{}, grid.shape}, {Tone{}});

  Layout layout;
  const double pixel = pixel_for(window, dims);
  layout.side = int(window / pixel + 1e-3) | 1;
  Point scale = spacing;
  scale.tail(dims) /= pixel;
  // Windows reach past the allowed places, and move.
  const Point margin = Point::Constant(layout.side);
  Eigen::AlignedBox3d box = Extent(wanted).box;
  const Eigen::AlignedBox3d whole(Point::Constant(-0.5), to_point(grid.shape).array() - 0.5);
  for (const Position& point : options.points) {
    const Point index = map_point(index_from_world, from_position(point, dims));
    require(whole.contains(index), "points must lie within the items' grid");
    box.extend(index);
  }
  const Point last = (to_point(grid.shape) - Point::Ones()).cwiseProduct(scale);
  const Point low = ((box.min().cwiseProduct(scale) - margin).array().max(0.0) + 1e-3).floor();
  const Point span = ((box.max().cwiseProduct(scale) + margin).cwiseMin(last) - low).array() + 1e-3;
  require((span + Point::Ones()).prod() < 1 << 30, "spacing is too uneven to make square pixels");
  layout.region.shape = {int(span[0]) + 1, int(span[1]) + 1, int(span[2]) + 1};
  layout.region_from_index = translation(-low) * scaling(scale);
  const Matrix index_from_region = layout.region_from_index.inverse();
  layout.region.world_from_index = to_transform(world_from_index * index_from_region, dims);

  layout.allowed = Image({layout.region.shape, Matrix::Identity()}, 1, false);
  sample(wanted, 0, index_from_region, layout.region.shape, 0, layout.allowed.channel(0));
  mean.lattice.frame_from_index = layout.region_from_index;
  layout.mean = reduce(mean, 1);
  return layout;
}

}  // namespace congeal
