#include "image/defects.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

// A spike lies this share of the range from its neighbours, which differ by under that share of it.
constexpr float kLowestSpike = 0.2f, kWidestNeighbours = 0.1f;
// So many rows, or images, are enough to tell.
constexpr int kTried = 8;
// Padding meets the picture all along its edge, whereas an object only touches its background.
constexpr double kLeastEdgeShare = 0.9;

Box slice(Box box, int axis, bool last) {
  if (last) box.corner[axis] += box.shape[axis] - 1;
  box.shape[axis] = 1;
  return box;
}

// Peels constant slices off each side, and keeps only the cuts that end at a full edge.
Box inside_border(const ImageView& view) {
  const auto& kernel = kernels::get();
  const Box whole{{}, view.grid.shape};
  const double level = kernel.range(channel_of(view, 0, {{}, {1, 1, 1}})).low;
  const auto is_border = [&](const Box& part) {
    const auto [low, high] = kernel.range(channel_of(view, 0, part));
    return low == level && high == level;
  };
  Box box = whole;
  for (int side = 0; side < 6; ++side) {
    const int axis = side / 2, last = side % 2;
    for (; box.shape[axis] > 1 && is_border(slice(box, axis, last)); --box.shape[axis])
      box.corner[axis] += !last;
  }
  for (int side = 0; side < 6; ++side) {
    const Box edge = slice(box, side / 2, side % 2);
    if (edge.corner[side / 2] == slice(whole, side / 2, side % 2).corner[side / 2]) continue;
    const std::ptrdiff_t size = volume(edge.shape);
    Buffer values(size);
    kernel.convert(channel_of(view, 0, edge), level, 1, values.data());
    if (std::count(&values[0], &values[size], 0.0f) > (1 - kLeastEdgeShare) * size) return whole;
  }
  return box;
}

}  // namespace

bool has_outliers(const ImageView& view, const std::vector<Tone>& unit_tones) {
  const Shape& shape = view.grid.shape;
  for (int c = 0; c < view.channels; ++c) {
    int varied = 0;
    for (int i = 1; i <= kTried && varied < 2; ++i) {
      const Box row{{shape[0] / 2, int(std::ptrdiff_t{shape[1]} * i / (kTried + 1)), 0},
                    {1, 1, shape[2]}};
      const auto [low, high] = kernels::get().range(channel_of(view, c, row));
      varied += (high - low) * unit_tones[c].scale > kWidestNeighbours;
    }
    if (varied < 2 && unit_tones[c].scale > 0) return true;
  }
  return false;
}

void remove_spikes(Image& image) {
  const int rows = image.lattice.shape[1], cols = image.lattice.shape[2];
  if (rows < 2 || cols < 2) return;
  for (std::ptrdiff_t line = 0; line < image.size() / cols; ++line) {
    const auto row = line % rows;
    float* v = &image.pixels[line * cols];
    for (int col = 0; col < cols; ++col, ++v) {
      const float beside = v[col > 0 ? -1 : 1];
      const float height = std::abs(*v - beside);
      if (!(height > kLowestSpike)) continue;
      const auto [low, high] =
          std::minmax({beside, v[col < cols - 1 ? 1 : -1], v[row > 0 ? -cols : cols],
                       v[row < rows - 1 ? cols : -cols]});
      if (low < high && high - low < kWidestNeighbours * height) *v = (low + high) / 2;
    }
  }
}

std::optional<Box> inside_padding(const std::vector<ImageView>& images) {
  const Box first = inside_border(images[images.size() / 2]), whole{{}, images[0].grid.shape};
  const auto same_size = [&](const ImageView& image) { return image.grid.shape == whole.shape; };
  if (first.shape == whole.shape || !std::all_of(images.begin(), images.end(), same_size))
    return {};
  const std::size_t tried = std::min<std::size_t>(images.size(), kTried);
  std::size_t alike = 0;
  for (std::size_t i = 0; i < tried; ++i) {
    const Box box = inside_border(images[i * images.size() / tried]);
    alike += box.corner == first.corner && box.shape == first.shape;
  }
  // A plain rectangle on a plain ground is the scene itself.
  const auto [low, high] = kernels::get().range(channel_of(images[images.size() / 2], 0, first));
  if (2 * alike > tried && low < high) return first;
  return {};
}

}  // namespace congeal
