#include "fuse/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "fuse/residuals.hpp"

namespace congeal {
namespace {

using Layer = Stack::Layer;
using std::ptrdiff_t;

// Objects are looked for in a stack this much smaller, where noise is some 7 times less.
constexpr int kHalvings = 2, kZoom = 1 << kHalvings, kFewestCoarsePixels = 200;
// An object takes in the pixels around it that reach this share of the limit.
constexpr float kGrowth = 0.5f;
constexpr float kCoarseContrast = 0.5f;

// Calls body(pixel) for those within one row and column of `centre`.
template <class Body>
void around(const Shape& shape, ptrdiff_t centre, Body body) {
  const int y = int(centre / shape[2] % shape[1]), x = int(centre % shape[2]);
  for (int dy = -(y > 0); dy <= (y < shape[1] - 1); ++dy) {
    for (int dx = -(x > 0); dx <= (x < shape[2] - 1); ++dx) body(centre + dy * shape[2] + dx);
  }
}

// The highest and the lowest neighbour do not count, as they may be spikes themselves.
template <class Value>
float range_around(const Shape& shape, ptrdiff_t centre, Value value) {
  float low = value(centre), high = low, lowest = low, highest = low;
  around(shape, centre, [&](ptrdiff_t p) {
    const float v = value(p);
    if (std::isnan(v)) return;
    low = std::min(low, std::max(lowest, v)), lowest = std::min(lowest, v);
    high = std::max(high, std::min(highest, v)), highest = std::max(highest, v);
  });
  return high - low;
}

// The mean of the layers other than this one.
float others(const Residuals& residuals, const Layer& layer, ptrdiff_t p) {
  const float mean = residuals.merged.mean.pixels[p],
              rest = residuals.merged.weight.pixels[p] - layer.weight;
  return std::isnan(layer.pixels[p]) ? mean : mean + (mean - layer.pixels[p]) * layer.weight / rest;
}

bool beyond(const Tolerance& tolerance, const Residuals& residuals, const Layer& layer, ptrdiff_t p,
            float difference) {
  const auto rest = [&](ptrdiff_t q) { return others(residuals, layer, q); };
  return difference > tolerance.least &&
         difference > tolerance.contrast * range_around(residuals.stack.shape, p, rest);
}

// The pixels at which some layer is past the limit, in order.
std::vector<ptrdiff_t> suspects(const Residuals& residuals, int run, Job& job) {
  const Stack& stack = residuals.stack;
  const int rows = stack.shape[1], cols = stack.shape[2];
  std::vector<std::vector<ptrdiff_t>> found(ptrdiff_t{stack.shape[0]} * rows);
  job.parallel_for(found.size(), double(cols) * stack.layers.size(), [&](ptrdiff_t line) {
    const auto row = [&](const float* pixels) {
      return Eigen::ArrayXf::Map(pixels + line * cols, cols);
    };
    const auto mean = row(residuals.merged.mean.channel(0)),
               total = row(residuals.merged.weight.channel(0));
    Eigen::ArrayXf most = Eigen::ArrayXf::Zero(cols), square(cols);
    for (const Layer& layer : stack.layers) {
      square = (row(layer.pixels) - mean).square() * total * layer.weight / (total - layer.weight);
      for (int x = 0; x < cols; ++x) most[x] = square[x] > most[x] ? square[x] : most[x];
    }
    for (int first = 0; first < cols; first += run) {
      const float limit = residuals.limit(int(line / rows), int(line % rows), first);
      for (int x = first; x < std::min(first + run, cols); ++x) {
        if (most[x] > limit * limit) found[line].push_back(line * cols + x);
      }
    }
  });
  std::vector<ptrdiff_t> all;
  for (const auto& line : found) all.insert(all.end(), line.begin(), line.end());
  return all;
}

float limit_at(const Residuals& residuals, ptrdiff_t p) {
  const Shape& shape = residuals.stack.shape;
  return residuals.limit(int(p / shape[2] / shape[1]), int(p / shape[2] % shape[1]),
                         int(p % shape[2]));
}

std::vector<const Layer*> present(const Stack& stack, ptrdiff_t p) {
  std::vector<const Layer*> layers;
  for (const Layer& layer : stack.layers) {
    if (!std::isnan(layer.pixels[p])) layers.push_back(&layer);
  }
  return layers;
}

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

// The connected pixels, from `seed` on, at which `layer` differs from the rest more than any other.
std::vector<ptrdiff_t> grow(const Residuals& residuals, const Layer& layer, ptrdiff_t seed,
                            std::vector<bool>& taken) {
  std::vector<ptrdiff_t> region{seed};
  taken[seed] = true;
  for (std::size_t i = 0; i < region.size(); ++i) {
    around(residuals.stack.shape, region[i], [&](ptrdiff_t p) {
      const float size = std::abs(residuals.at(layer, p));
      if (taken[p] || !(size > kGrowth * limit_at(residuals, p))) return;
      const auto& layers = residuals.stack.layers;
      const auto farther = [&](auto& other) {
        return std::abs(residuals.at(other, p)) > 1.01f * size;
      };
      if (std::none_of(layers.begin(), layers.end(), farther)) taken[p] = true, region.push_back(p);
    });
  }
  return region;
}

// How much a layer changes across the rim of a region.
double outline(const Shape& shape, const Layer& layer, const std::vector<ptrdiff_t>& region,
               const std::vector<bool>& taken) {
  double sum = 0;
  for (const ptrdiff_t inside : region) {
    around(shape, inside, [&](ptrdiff_t p) {
      if (!taken[p])
        sum += std::fmax(0, range_around(shape, p, [&](auto q) { return layer.pixels[q]; }));
    });
  }
  return sum;
}

// The full-size pixels that a region draws on.
std::vector<ptrdiff_t> enlarge(const std::vector<ptrdiff_t>& region, const Shape& from,
                               const Shape& to) {
  std::vector<ptrdiff_t> cells, pixels;
  for (const ptrdiff_t inside : region)
    around(from, inside, [&](ptrdiff_t p) { cells.push_back(p); });
  std::sort(cells.begin(), cells.end());
  cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
  for (const ptrdiff_t cell : cells) {
    const auto span = [&](int axis, ptrdiff_t i) {
      const auto first = int(i * kZoom - kZoom / 2);
      return std::pair(std::max(first, 0), i + 1 < from[axis] ? first + kZoom : to[axis]);
    };
    const auto [top, bottom] = span(1, cell / from[2] % from[1]);
    const auto [left, right] = span(2, cell % from[2]);
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x)
        pixels.push_back((cell / from[2] / from[1] * to[1] + y) * to[2] + x);
    }
  }
  return pixels;
}

std::vector<Rejected> find_objects(const Stack& stack, const Image& roughness, Tolerance tolerance,
                                   Job& job) {
  const Halved small(stack, kHalvings, job);
  if (small.size() < kFewestCoarsePixels) return {};
  const Residuals residuals(small, roughness, kZoom, job);
  tolerance = {tolerance.least / kZoom, tolerance.contrast * kCoarseContrast};
  std::vector<bool> taken(small.size());
  std::vector<Rejected> objects;
  for (const ptrdiff_t seed : suspects(residuals, Residuals::kCell / kZoom, job)) {
    if (taken[seed]) continue;
    const std::vector<const Layer*> layers = present(small, seed);
    if (layers.size() < 2) continue;
    const Layer* layer = *std::max_element(layers.begin(), layers.end(), [&](auto* a, auto* b) {
      return std::abs(residuals.at(*a, seed)) < std::abs(residuals.at(*b, seed));
    });
    const auto stands_out = [&](const Layer* one) {
      const float difference = std::abs(one->pixels[seed] - others(residuals, *one, seed));
      return beyond(tolerance, residuals, *one, seed, difference);
    };
    if (layers.size() == 2 ? std::none_of(layers.begin(), layers.end(), stands_out)
                           : !stands_out(layer))
      continue;
    const std::vector<ptrdiff_t> region = grow(residuals, *layer, seed, taken);
    if (layers.size() == 2) {  // Of two, the object is in the one that shows its outline.
      layer = layers[outline(small.shape, *layers[0], region, taken) <
                     outline(small.shape, *layers[1], region, taken)];
    }
    objects.push_back({layer->frame, enlarge(region, small.shape, stack.shape)});
  }
  return objects;
}

}  // namespace

std::vector<Rejected> reject_outliers(const Stack& stack, const Tolerance& tolerance,
                                      std::vector<double>& replaced, Job& job) {
  const Residuals residuals(stack, job);
  std::vector<Repair> repairs;
  for (const ptrdiff_t p : suspects(residuals, Residuals::kCell, job))
    find_spikes(residuals, tolerance, p, repairs);
  for (const Repair& repair : repairs) {
    repair.layer->pixels[repair.pixel] = repair.value;
    replaced[repair.layer->frame] += 1;
  }
  return find_objects(stack, residuals.roughness(), tolerance, job);
}

}  // namespace congeal
