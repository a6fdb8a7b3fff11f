#include "fuse/suspects.hpp"

namespace congeal {

using Layer = Stack::Layer;
using std::ptrdiff_t;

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

}  // namespace congeal
