#include "blend/layer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/median.hpp"
#include "core/parallel.hpp"
#include "core/require.hpp"

namespace congeal::blending {
namespace {

// An image is at least so many cells across, so that an overlap of 5% holds a few. Smaller cells
// than the least would compare noise.
constexpr int kCellsAcross = 90, kLeastSide = 4;

Eigen::AlignedBox2d footprint(const ImageView& image, const Transform& transform) {
  const Matrix matrix = to_matrix(transform);
  const Shape& shape = image.grid.shape;
  Eigen::AlignedBox2d bounds;
  for (int k = 0; k < 4; ++k) {
    const Eigen::Vector4d corner =
        matrix * Eigen::Vector4d(0, k / 2 * shape[1] - 0.5, k % 2 * shape[2] - 0.5, 1);
    require(corner.allFinite() && corner[3] * matrix(3, 3) > 0,
            "a transform takes part of its image past the horizon, where no plane can hold it");
    bounds.extend(Eigen::Vector2d(corner[1], corner[2]) / corner[3]);
  }
  return bounds;
}

Box cells_under(const Eigen::AlignedBox2d& bounds, const Cells& cells) {
  Box box{{}, {1, 0, 0}};
  for (int a = 0; a < 2; ++a) {
    const auto cell = [&](double pixel) {
      return int(std::clamp(pixel / cells.side + 1, 1.0, (a ? cells.cols : cells.rows) - 2.0));
    };
    box.corner[a + 1] = cell(bounds.min()[a]) - 1;
    box.shape[a + 1] = cell(bounds.max()[a]) + 2 - box.corner[a + 1];
  }
  return box;
}

bool moves_by_whole_pixels(const Transform& t) {
  return to_matrix(t) == translation(Point(0, std::round(t(0, 2)), std::round(t(1, 2))));
}

// Clears `valid` wherever the moved image draws on a transparent pixel.
void cut_holes(const ImageView& image, const Transform& transform, const WarpOutput& output,
               WarpOptions options) {
  const kernels::Source alpha = channel_of(image, image.channels - 1);
  if (kernels::get().range(alpha).low > 0) return;
  Buffer holes(image.grid.size()), moved(output.grid.size());
  kernels::get().convert(alpha, 0, 1, holes.data());
  for (std::ptrdiff_t i = 0; i < image.grid.size(); ++i) holes[i] = holes[i] > 0 ? 0 : NAN;
  options.fill = NAN;
  warp(ImageView(holes.data(), image.grid), transform, {output.grid, moved.data()}, options);
  for (std::ptrdiff_t i = 0; i < output.grid.size(); ++i) output.valid[i] &= moved[i] == 0;
}

// Fills in one row of cells, and clears `valid` where a pixel is not finite.
template <class T>
void summarise(Layer& layer, int row, int side) {
  const int channels = layer.means.channels, width = layer.box.shape[2] * side;
  const std::ptrdiff_t length = std::ptrdiff_t{width} * channels;
  std::vector<float> sums(length);
  std::vector<T> peaks(length, std::numeric_limits<T>::lowest());
  std::vector<int> counts(width);
  for (std::ptrdiff_t y = row * side; y < (row + 1) * side; ++y) {
    const T* pixels = static_cast<const T*>(layer.pixels) + y * length;
    std::uint8_t* marks = layer.valid + y * width;
    if constexpr (std::is_floating_point_v<T>) {
      for (std::ptrdiff_t i = 0; i < length; ++i) {
        if (!std::isfinite(pixels[i])) marks[i / channels] = 0;
      }
    }
    std::transform(pixels, pixels + length, sums.data(), sums.data(),
                   [](T value, float sum) { return sum + float(value); });
    std::transform(pixels, pixels + length, peaks.data(), peaks.data(),
                   [](T value, T peak) { return value > peak ? value : peak; });
    for (int x = 0; x < width; ++x) counts[x] += marks[x];
  }
  for (int left = 0, own = row * layer.box.shape[2] + 1; (left += side) < width - side; ++own) {
    int count = 0;
    for (int x = left; x < left + side; ++x) count += counts[x];
    layer.depth[own] = count > 0;
    for (int c = 0; c < channels && count == side * side; ++c) {
      float sum = 0;
      T peak = std::numeric_limits<T>::lowest();
      for (std::ptrdiff_t x = left; x < left + side; ++x) {
        sum += sums[x * channels + c], peak = std::max(peak, peaks[x * channels + c]);
      }
      layer.means.channel(c)[own] = sum / count, layer.peaks.channel(c)[own] = float(peak);
    }
  }
}

// Multiplies each run of cells that are not 0 by the distance to its nearer end. With a product,
// an edge that two images share drops out of the ratio of their depths.
void deepen(float* line, int count, std::ptrdiff_t step) {
  for (int i = 0, before = 0; i < count; ++i) {
    if (line[i * step] > 0) continue;
    for (int k = before + 1; k < i; ++k) line[k * step] *= std::min(k - before, i - k) - 0.5f;
    before = i;
  }
}

}  // namespace

Cells choose_cells(const std::vector<ImageView>& images, const std::vector<Transform>& transforms,
                   const Grid& canvas) {
  std::vector<double> areas;
  for (std::size_t i = 0; i < images.size(); ++i) {
    areas.push_back(std::min(footprint(images[i], transforms[i]).volume(), double(canvas.size())));
  }
  const int side = std::max(kLeastSide, int(std::sqrt(median(areas))) / kCellsAcross / 2 * 2);
  return {side, (canvas.shape[1] - 1) / side + 3, (canvas.shape[2] - 1) / side + 3};
}

Layer make_layer(const ImageView& image, const Transform& transform, const Cells& cells,
                 const BlendOptions& options) {
  Layer layer;
  const Box box = layer.box = cells_under(footprint(image, transform), cells);
  const int rows = box.shape[1], cols = box.shape[2], side = cells.side;
  const Grid grid(rows * side, cols * side);
  const std::ptrdiff_t bytes = grid.size() * image.channels * pixel_bytes(image.type);
  layer.storage = Buffer((bytes + grid.size()) / std::ptrdiff_t{sizeof(float)} + 1);
  layer.pixels = layer.storage.data();
  layer.valid = static_cast<std::uint8_t*>(layer.pixels) + bytes;
  const WarpOutput output{grid, layer.pixels, layer.valid};

  const Point origin(0, (box.corner[1] - 1.0) * side, (box.corner[2] - 1.0) * side);
  const Transform to_box = to_transform(translation(-origin), 2) * transform;
  WarpOptions how = options;
  // Interpolation would widen holes, though it gives their neighbours no weight.
  if (moves_by_whole_pixels(transform)) how.order = Interpolation::nearest;
  warp(image, to_box, output, how);
  if (options.alpha) cut_holes(image, to_box, output, how);

  for (Image* summary : {&layer.means, &layer.peaks}) {
    *summary = Image(cells.lattice().crop(box), image.channels, true);
    std::fill_n(summary->pixels.data(), summary->size(), NAN);
  }
  layer.depth.resize(volume(box.shape));
  Job(options.execution).parallel_for(rows - 2, double(cols) * side * side, [&](auto row) {
    with_pixel_type(image.type,
                    [&](auto zero) { summarise<decltype(zero)>(layer, int(row) + 1, side); });
  });
  for (int y = 0; y < rows; ++y) deepen(&layer.depth[y * cols], cols, 1);
  for (int x = 0; x < cols; ++x) deepen(&layer.depth[x], rows, cols);
  layer.greatest_depth = *std::max_element(layer.depth.begin(), layer.depth.end());
  const Point centre = middle_of(image.grid.shape);
  layer.centred_from_cell = scaling(Point::Constant(1 / (centre.norm() + 0.5))) *
                            translation(-centre) * to_matrix(transform).inverse() *
                            translation(-(side + 1) / 2.0 * Point(0, 1, 1)) *
                            scaling(Point(1, side, side));
  layer.gains.assign(image.channels, 1);
  return layer;
}

}  // namespace congeal::blending
