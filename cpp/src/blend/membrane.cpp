#include "blend/membrane.hpp"

#include <algorithm>

#include "image/filter.hpp"
#include "image/values.hpp"

namespace congeal::blending {
namespace {

// The weight of an image that only fills in for pixels that a cell's owner lacks.
constexpr float kStandIn = 1e-3f;
// Smoothing steps on each level: enough to hide the coarser level's grid.
constexpr int kSweeps = 2;

// A smooth surface through pinned values, from coarse to fine. The last channel of `pins` is how
// firmly a cell is held, up to 1, and the others are its values times that.
Image stretch(const Image& pins) {
  const int channels = pins.channels - 1;
  const std::ptrdiff_t size = pins.lattice.size();
  const Shape& shape = pins.lattice.shape;
  const float* held = pins.channel(channels);
  Image surface(pins.lattice, channels, false);
  if (size == 1) {
    for (int c = 0; c < channels; ++c) surface.pixels[c] = *held > 0 ? pins.pixels[c] / *held : 0;
    return surface;
  }
  Image fewer = halve(pins, {1, std::min(shape[1], 2), std::min(shape[2], 2)});
  for (std::ptrdiff_t i = 0; i < fewer.lattice.size(); ++i) {
    // Halving makes a line of pins half as firm.
    const float firmer = 1 / std::max(fewer.channel(channels)[i], 0.5f);
    for (int c = 0; c <= channels; ++c) fewer.channel(c)[i] *= firmer;
  }
  const auto zoom = [&](int a) {
    return (fewer.lattice.shape[a] - 1.0) / std::max(shape[a] - 1, 1);
  };
  sample_all(stretch(fewer), scaling(Point(1, zoom(1), zoom(2))), shape, size, surface.channel(0));
  for (int sweep = 0;; ++sweep) {
    for (int c = 0; c < channels; ++c) {
      const float* pinned = pins.channel(c);
      float* free = surface.channel(c);
      for (std::ptrdiff_t i = 0; i < size; ++i) free[i] = pinned[i] + (1 - held[i]) * free[i];
    }
    if (sweep == kSweeps) return surface;
    surface = blur(surface, 1.0);
  }
}

}  // namespace

Image find_mix(const std::vector<Layer>& layers, int index, const Cells& cells,
               const Seams& seams) {
  const Layer& layer = layers[index];
  const int channels = layer.means.channels;
  const bool untouched = layer.lift.empty() && std::all_of(layer.gains.begin(), layer.gains.end(),
                                                           [](double gain) { return gain == 1; });
  Image mix(layer.means.lattice, channels + 1, false);
  values(mix) = 0;
  // Until the end, the last channel marks the pins. An image that its gains leave as it is gets
  // pins of 0 on and around its lone pixels, since interpolation carries an offset a cell further.
  float* const last = mix.channel(channels);
  std::fill_n(last, mix.lattice.size(), untouched);

  std::vector<int> met;
  layer.for_each_cell(cells, [&](int own, int cell) {
    bool alone = false, near = false, seam = false;
    for (const int row : {cell - cells.cols, cell, cell + cells.cols}) {
      for (int next = row - 1; next <= row + 1; ++next) {
        const int owner = seams.owner[next];
        near |= owner == index, seam |= owner != index && owner >= 0;
        alone |= untouched && !seams.shared[next];
      }
    }
    // Any other is pinned in its lone middle, so that a step stays near its seam.
    last[own] = alone || (!seams.shared[cell] && layer.depth[own] > layer.greatest_depth / 2);
    if (alone || !near || !seam || !layer.is_whole(own)) return;
    met.clear();
    for (const int row : {cell - cells.cols, cell, cell + cells.cols}) {
      for (int next = row - 1; next <= row + 1; ++next) {
        const int s = seams.owner[next];
        if (s < 0 || std::count(met.begin(), met.end(), s)) continue;
        if (layers[s].is_whole(layers[s].own(cells, cell))) met.push_back(s);
      }
    }
    if (met.size() < 2) return;
    last[own] = 1;
    for (const int s : met) {
      for (int c = 0; c < channels; ++c) {
        const float step = layers[s].level(c, layers[s].own(cells, cell)) - layer.level(c, own);
        mix.channel(c)[own] += step / met.size();
      }
    }
  });
  const Image offsets = stretch(mix);
  std::copy_n(offsets.channel(0), offsets.size(), mix.channel(0));

  std::fill_n(last, mix.lattice.size(), 0.0f);
  layer.for_each_cell(cells, [&](int own, int cell) {
    const Layer& owner = layers[seams.owner[cell]];
    last[own] = &owner == &layer ? 1 : owner.is_whole(owner.own(cells, cell)) ? 0 : kStandIn;
  });
  return mix;
}

}  // namespace congeal::blending
