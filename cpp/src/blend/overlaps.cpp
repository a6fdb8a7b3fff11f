#include "blend/overlaps.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace congeal::blending {
namespace {

constexpr std::size_t kFewestCells = 12, kEnoughCells = 1000;

std::vector<Reading> thinned(std::vector<Reading> readings) {
  const std::size_t step = readings.size() / kEnoughCells + 1, count = readings.size() / step;
  for (std::size_t k = 0; k < count; ++k) readings[k] = readings[k * step];
  readings.resize(count);
  return readings;
}

}  // namespace

Overlaps compare(const std::vector<Layer>& layers, const Cells& cells, int channel) {
  float ceiling = 0;
  for (const Layer& layer : layers) {
    const float* peaks = layer.peaks.channel(channel);
    layer.for_each_cell(cells, [&](int own, int) { ceiling = std::max(ceiling, peaks[own]); });
  }
  Overlaps overlaps;
  std::vector<int> last(cells.size(), -1);
  std::vector<float> shown(cells.size());
  for (int a = 0; a < int(layers.size()); ++a) {
    std::map<int, std::vector<Reading>> found;
    layers[a].for_each_cell(cells, [&](int own, int cell) {
      const float mean = layers[a].means.channel(channel)[own];
      if (!(mean > 0 && layers[a].peaks.channel(channel)[own] < ceiling)) return;
      if (last[cell] >= 0)
        found[last[cell]].push_back({cell, std::log(mean / shown[cell]), mean + shown[cell]});
      last[cell] = a, shown[cell] = mean;
    });
    for (auto& [b, readings] : found) {
      if (readings.size() >= kFewestCells) overlaps.push_back({a, b, thinned(std::move(readings))});
    }
  }
  return overlaps;
}

}  // namespace congeal::blending
