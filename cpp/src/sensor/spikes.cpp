#include "sensor/spikes.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "kernels/feature_kernels.hpp"

namespace congeal {
namespace {

constexpr std::ptrdiff_t kSamples = 1 << 12;
// A spike is beyond its neighbours by so many times a large step between pixels, and by so many
// times their own range, which no image that a lens has formed is.
constexpr float kSteps = 3, kRanges = 4;
// Magnitude images have true nulls, so a dark spike must be this many times as deep.
constexpr float kDeeper = 5;

std::vector<double> some_steps(const Image& frame, std::ptrdiff_t count) {
  std::vector<double> steps;
  for (std::ptrdiff_t i = 1, stride = frame.size() / count | 1; i < frame.size(); i += stride) {
    const float step = std::abs(frame.pixels[i] - frame.pixels[i - 1]);
    if (step > 0) steps.push_back(step);
  }
  return steps;
}

}  // namespace

std::vector<Spike> lift_spikes(Image& frame) {
  const int rows = frame.lattice.shape[1], cols = frame.lattice.shape[2];
  const auto least = float(kSteps * quantile(some_steps(frame, kSamples / 8), 0.9));
  std::vector<Spike> spikes;
  std::vector<int> places;
  for (std::ptrdiff_t line = 0; line < frame.size() / cols && std::min(rows, cols) > 2; ++line) {
    float* row = frame.channel(0) + line * cols;
    const int y = int(line % rows), up = y > 0 ? -cols : cols, down = y < rows - 1 ? cols : -cols;
    // The ends of a row lack neighbours, and are always tried.
    places.resize(cols);
    places.resize(1 + kernels::features().outliers(row + 1, up, down, cols - 2, least, &places[1]));
    places[0] = -1, places.push_back(cols - 2);
    for (const int place : places) {
      const int x = place + 1;
      const int left = x > 0 ? -1 : 1, right = x < cols - 1 ? 1 : -1;
      float near[] = {row[x + up],          row[x + down],        row[x + left],
                      row[x + right],       row[x + up + left],   row[x + up + right],
                      row[x + down + left], row[x + down + right]};
      if (std::any_of(near, near + 8, [](float v) { return std::isnan(v); })) continue;
      std::sort(near, near + 8);
      const bool dark = row[x] < near[3];
      if (dark) std::reverse(near, near + 8);
      // The last two may be spikes too, or one seen twice.
      if (!(std::abs(row[x] - near[5]) >=
            std::max(dark ? kDeeper * least : least, kRanges * std::abs(near[5] - near[0]))))
        continue;
      const float height = row[x] - near[3];
      spikes.push_back({line * cols + x, height});
      row[x] -= height;
    }
  }
  return spikes;
}

std::vector<Spike> common_spikes(const std::vector<Spike>& some, const std::vector<Spike>& others) {
  std::vector<Spike> common;
  std::set_intersection(some.begin(), some.end(), others.begin(), others.end(),
                        std::back_inserter(common),
                        [](const Spike& a, const Spike& b) { return a.index < b.index; });
  return common;
}

void restore_spikes(const std::vector<Spike>& spikes, int channel, double gain, Image& frame) {
  for (const auto& [index, height] : spikes) {
    if (index / frame.lattice.size() == channel) frame.pixels[index] += float(height / gain);
  }
}

float quantum(const Image& frame) {
  const std::vector<double> steps = some_steps(frame, kSamples);
  return steps.empty() ? 0 : float(*std::min_element(steps.begin(), steps.end()));
}

}  // namespace congeal
