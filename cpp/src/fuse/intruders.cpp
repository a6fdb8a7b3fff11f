#include "fuse/intruders.hpp"

namespace congeal {
namespace {

using Layer = Stack::Layer;
using std::ptrdiff_t;

// Objects are looked for in a stack this much smaller, where noise is some 7 times less.
constexpr int kHalvings = 2, kZoom = 1 << kHalvings, kFewestCoarsePixels = 200;
// An object takes in the pixels around it that reach this share of the limit.
constexpr float kGrowth = 0.5f;
constexpr float kCoarseContrast = 0.5f;
// With less, both of two layers stay. Dropping the wrong one would make the ghost twice as strong.
constexpr double kClearBlame = 0.2;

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

// Of two layers, the object is in the one that breaks with its surroundings at the rim of the
// region. Returns from -1, if the second does so all round, to 1 if the first does.
double blame(const Shape& shape, const Layer& first, const Layer& second,
             const std::vector<ptrdiff_t>& region, const std::vector<bool>& taken) {
  const auto apart = [&](ptrdiff_t p) { return std::abs(first.pixels[p] - second.pixels[p]); };
  const auto within = [&](ptrdiff_t p) { return p >= 0 && p < volume(shape) && taken[p]; };
  double votes = 0, total = 0;
  for (const ptrdiff_t rim : region) {
    around(shape, rim, [&](ptrdiff_t outside) {
      // A narrow gap is where the object happens to match the scene.
      const ptrdiff_t out = outside - rim;
      if (taken[outside] || within(outside + out) || within(outside + 2 * out)) return;
      // The rim itself is blurred.
      const ptrdiff_t inside = within(rim - out) && apart(rim - out) > apart(rim) ? rim - out : rim;
      const auto step = [&](const Layer& layer) {
        return std::abs(layer.pixels[inside] - layer.pixels[outside]);
      };
      const float one = step(first), other = step(second);
      if (!std::isnan(one + other)) votes += one - other, total += one + other;
    });
  }
  return votes / total;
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

}  // namespace

std::vector<Rejected> find_intruders(const Stack& stack, const Image& roughness,
                                     Tolerance tolerance, Job& job) {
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
    if (layers.size() == 2) {
      const double lead = blame(small.shape, *layers[0], *layers[1], region, taken);
      if (!(std::abs(lead) > kClearBlame)) continue;
      layer = layers[lead < 0];
    }
    objects.push_back({layer->frame, enlarge(region, small.shape, stack.shape)});
  }
  return objects;
}

}  // namespace congeal
