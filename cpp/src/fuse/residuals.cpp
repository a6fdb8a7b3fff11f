#include "fuse/residuals.hpp"

#include <algorithm>

#include "core/median.hpp"
#include "image/filter.hpp"

namespace congeal {
namespace {

constexpr int kCellSamples = 36, kLag = 2;
constexpr int kRegionsAcross = 4, kTailSamples = 1 << 13, kFewestInRegion = 50;

// From the 98th percentile to 1 in 10,000 under an exponential tail, in steps of the distance from
// the 90th; and from the 90th to the same under a Gaussian.
constexpr double kTailReach = 3.3, kGaussianReach = 2.6;
// A Gaussian's limit is about 4 times its roughness. Far above that the noise is made of rare
// events, such as amplified photons, which where they are rarest look just like hot pixels.
constexpr double kLongTail = 6;
// A mistake at a coarse scale costs many pixels.
constexpr double kCoarseCaution = 1.5;

}  // namespace

Residuals::Residuals(const Stack& layers, Job& job)
    : stack(layers),
      merged(merge(layers, false, job)),
      own_roughness_(measure_roughness(job)),
      roughness_(own_roughness_),
      zoom_(1),
      tail_(measure_tail()) {}

Residuals::Residuals(const Stack& layers, const Image& roughness, int zoom, Job& job)
    : stack(layers),
      merged(merge(layers, false, job)),
      roughness_(roughness),
      zoom_(zoom),
      tail_(measure_tail()) {}

float Residuals::rough(int plane, int row, int col) const {
  const Shape& cells = roughness_.lattice.shape;
  return roughness_.pixels[(std::ptrdiff_t{plane} * cells[1] + row * zoom_ / kCell) * cells[2] +
                           col * zoom_ / kCell];
}

Image Residuals::measure_roughness(Job& job) const {
  const int rows = stack.shape[1], cols = stack.shape[2];
  Image cells(Lattice{stack.shape, Matrix::Identity()}.thin({1, kCell, kCell}), 1, false);
  const std::size_t layers = stack.layers.size();
  const Shape& count = cells.lattice.shape;
  job.parallel_for(cells.size(), kCell * kCell, [&](std::ptrdiff_t cell) {
    const std::ptrdiff_t plane = cell / count[2] / count[1];
    const int top = std::max(0, std::min(int(cell / count[2] % count[1]) * kCell, rows - kCell));
    const int left = std::max(0, std::min(int(cell % count[2]) * kCell, cols - kCell));
    float steps[kCellSamples]{};
    int found = 0;
    for (int k = 0; k < kCellSamples; ++k) {
      const int y = top + k / 6 * 3, x = left + k % 6 * 5 / 2 + k / 6 % 2;
      if (y >= rows || x + kLag >= cols) continue;
      // Of two layers, since the mean of many is spoiled wherever one of them is.
      const std::size_t turn = k + k / 6 + cell;
      const Stack::Layer &a = stack.layers[turn % layers], &b = stack.layers[(turn + 1) % layers];
      const std::ptrdiff_t p = (plane * rows + y) * cols + x, q = p + kLag;
      steps[found] = std::abs(a.pixels[q] - b.pixels[q] - a.pixels[p] + b.pixels[p]) /
                     std::sqrt(1 / a.weight + 1 / b.weight);
      found += std::isfinite(steps[found]);
    }
    // A mean of the steps, each capped at a few times that mean.
    auto sizes = Eigen::ArrayXf::Map(steps, found);
    float mean = found ? sizes.mean() : 0;
    for (int round = 0; round < 6 && found; ++round) mean = sizes.min(2.5f * mean).mean();
    cells.pixels[cell] = mean;
  });
  // Smoothing steadies the estimates, but must not hide a cell that is noisier than its neighbours.
  Image smooth = blur(cells, Point(0, 0.8, 0.8));
  values(smooth) = values(smooth).max(0.85f * values(cells));
  return smooth;
}

// Noise may have a long tail, as that of few photons or of speckle does. The tail is extended from
// its 90th and 98th percentiles, in each of some regions, most of which are taken to be sound.
float Residuals::measure_tail() const {
  const int rows = stack.shape[1], cols = stack.shape[2];
  const std::ptrdiff_t all = stack.size() * std::ptrdiff_t(stack.layers.size());
  const int across = std::clamp(int(std::sqrt(stack.size() / kFewestInRegion)), 1, kRegionsAcross);
  std::vector<std::vector<double>> regions(across * across);
  for (std::ptrdiff_t i = 0, step = all / kTailSamples | 1; i < all; i += step) {
    const std::ptrdiff_t pixel = i % stack.size(), line = pixel / cols;
    const int y = int(line % rows), x = int(pixel % cols);
    const float size =
        std::abs(at(stack.layers[i / stack.size()], pixel)) / rough(int(line / rows), y, x);
    // An outlier in another layer shifts the mean, but says nothing of this one's noise.
    const float far = 1.7f * std::abs(at(stack.layers[i / stack.size()], pixel));
    const auto to_blame = [&](const Stack::Layer& other) {
      return std::abs(at(other, pixel)) > far;
    };
    if (size > 3 && std::any_of(stack.layers.begin(), stack.layers.end(), to_blame)) continue;
    if (std::isfinite(size))
      regions[y * across / rows * across + x * across / cols].push_back(size);
  }
  std::vector<double> limits;
  for (const auto& sizes : regions) {
    if (sizes.size() < kFewestInRegion) continue;
    const double high = quantile(sizes, 0.98), low = quantile(sizes, 0.9);
    limits.push_back(std::max(high + kTailReach * (high - low), kGaussianReach * low));
  }
  // With no roughness to go by, the limit is 0 wherever there is none.
  if (limits.empty()) return 1e3f;
  const double limit = median(limits);
  return float(limit * std::pow(std::max(1.0, limit / kLongTail), 2) *
               (zoom_ > 1 ? kCoarseCaution : 1));
}

}  // namespace congeal
