#include "fuse/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "fuse/intruders.hpp"

namespace congeal {
namespace {

using Layer = Stack::Layer;
using std::ptrdiff_t;

struct Repair {
  const Layer* layer;
  ptrdiff_t pixel;
  float value;
};

// Grubbs' test: the layer that is farthest from the rest goes, until none is past the limit.
void find_spikes(const Residuals& residuals, const Tolerance& tolerance, ptrdiff_t p,
                 std::vector<Repair>& repairs) {
  const std::size_t first = repairs.size();
  const auto own_range = [&](const Layer* layer) {
    return range_around(residuals.stack.shape, p, [&](ptrdiff_t q) { return layer->pixels[q]; });
  };
  double mean = 0;
  for (auto layers = present(residuals.stack, p);;) {
    double total = 0, sum = 0;
    for (const Layer* layer : layers)
      total += layer->weight, sum += double(layer->weight) * layer->pixels[p];
    mean = sum / total;
    if (layers.size() < (repairs.size() > first ? 3 : 2)) break;
    const auto difference = [&](const Layer* layer) {
      return std::abs(layer->pixels[p] - mean) * total / (total - layer->weight);
    };
    const auto size = [&](const Layer* layer) {
      return difference(layer) * std::sqrt(layer->weight * (1 - layer->weight / total));
    };
    // Two layers are equally far from each other; a spike is in the one that it stands out from.
    const bool pair = layers.size() == 2;
    const auto worst = std::max_element(layers.begin(), layers.end(), [&](auto* a, auto* b) {
      return pair ? own_range(a) < own_range(b) : size(a) < size(b);
    });
    if (!(size(*worst) > limit_at(residuals, p)) ||
        (pair && own_range(*worst) < 0.7 * difference(*worst)) ||
        !beyond(tolerance, residuals, **worst, p, float(difference(*worst)))) {
      break;
    }
    repairs.push_back({*worst, p, 0});
    layers.erase(worst);
  }
  for (std::size_t i = first; i < repairs.size(); ++i) repairs[i].value = float(mean);
}

// Counts the pixels in `counts`, by frame.
void repair_spikes(const Residuals& residuals, const Tolerance& tolerance,
                   std::vector<double>& counts, Job& job) {
  std::vector<Repair> repairs;
  for (const ptrdiff_t p : suspects(residuals, Residuals::kCell, job))
    find_spikes(residuals, tolerance, p, repairs);
  for (const Repair& repair : repairs) {
    repair.layer->pixels[repair.pixel] = repair.value;
    counts[repair.layer->frame] += 1;
  }
}

// Makes those of some pixels of a layer missing for which another stands in, and counts them.
int leave_out(const std::vector<ptrdiff_t>& region, float* pixels, const Stack& stack) {
  int count = 0;
  for (const ptrdiff_t p : region) {
    const auto stands_in = [&](const Layer& layer) {
      return layer.pixels != pixels && !std::isnan(layer.pixels[p]);
    };
    if (!std::isnan(pixels[p]) && std::any_of(stack.layers.begin(), stack.layers.end(), stands_in))
      pixels[p] = NAN, ++count;
  }
  return count;
}

}  // namespace

std::vector<double> reject_outliers(const std::vector<Stack>& stacks, std::vector<Image>& frames,
                                    const Tolerance& tolerance, Job& job) {
  std::vector<double> shares(frames.size());
  std::vector<Rejected> intruders;
  for (const Stack& stack : stacks) {
    if (stack.layers.size() < 2) continue;
    const Residuals residuals(stack, job);
    repair_spikes(residuals, tolerance, shares, job);
    for (Rejected& one : find_intruders(stack, residuals.roughness(), tolerance, job))
      intruders.push_back(std::move(one));
  }
  // What one channel shows of an object is left out of all, or it would leave a coloured ghost.
  for (const auto& [frame, region] : intruders) {
    for (std::size_t c = 0; c < stacks.size(); ++c)
      shares[frame] += leave_out(region, frames[frame].channel(int(c)), stacks[c]);
  }
  for (double& share : shares) share /= double(stacks[0].size()) * stacks.size();
  return shares;
}

}  // namespace congeal
