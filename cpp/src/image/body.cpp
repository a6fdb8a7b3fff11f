#include "image/body.hpp"

#include <algorithm>
#include <numeric>

#include "core/median.hpp"
#include "image/filter.hpp"
#include "image/values.hpp"

namespace congeal {
namespace {

Image above(const Image& image, float threshold) {
  Image mask(image.lattice, 1, false);
  std::transform(image.channel(0), image.channel(1), mask.channel(0),
                 [=](float v) { return v > threshold ? 1.0f : 0.0f; });
  return mask;
}

double area(const Image& mask) { return values(mask).sum(); }

/// Keeps the connected parts that are at least `share` of the largest.
void keep_large_parts(Image& mask, double share) {
  const Shape& shape = mask.lattice.shape;
  const int size = int(mask.lattice.size());
  float* marks = mask.channel(0);
  std::vector<int> pixels, ends{0};
  for (int seed = 0; seed < size; ++seed) {
    if (marks[seed] == 0) continue;
    marks[seed] = 0, pixels.push_back(seed);
    for (std::size_t next = ends.back(); next < pixels.size(); ++next) {
      for (const int step :
           {1, -1, shape[2], -shape[2], shape[1] * shape[2], -shape[1] * shape[2]}) {
        const int at = pixels[next] + step;
        if (at >= 0 && at < size && marks[at] != 0) marks[at] = 0, pixels.push_back(at);
      }
    }
    ends.push_back(int(pixels.size()));
  }
  int largest = 0;
  for (std::size_t k = 1; k < ends.size(); ++k) largest = std::max(largest, ends[k] - ends[k - 1]);
  for (std::size_t k = 1; k < ends.size(); ++k) {
    if (ends[k] - ends[k - 1] < share * largest) continue;
    for (int i = ends[k - 1]; i < ends[k]; ++i) marks[pixels[i]] = 1;
  }
}

/// The mask with its holes filled: all but the large parts of what it leaves out.
Image filled(Image mask) {
  values(mask) = 1 - values(mask);
  keep_large_parts(mask, 0.2);
  values(mask) = 1 - values(mask);
  return mask;
}

/// Resampled to cubic pixels of the given side. A rim of ground closes a body that the image cuts.
Image on_cubes(const Image& image, double side, float ground) {
  constexpr int kRim = 1;
  const Image reduced = reduce(image, side);
  Lattice lattice = reduced.lattice;
  Point steps = Point::Ones(), corner = Point::Zero();
  for (int a = 0; a < 3; ++a) {
    if (lattice.shape[a] == 1) continue;
    steps[a] = side / lattice.spacing()[a], corner[a] = -kRim;
    lattice.shape[a] = int((lattice.shape[a] - 1) / steps[a]) + 1 + 2 * kRim;
  }
  const Matrix map = scaling(steps) * translation(corner);
  lattice.frame_from_index *= map;
  Image cubes(lattice, 1, false);
  sample(reduced, 0, map, lattice.shape, ground, cubes.channel(0));
  return cubes;
}

}  // namespace

Foreground::Foreground(const Image& image) {
  constexpr int kEnough = 4096;
  constexpr double kBrightest = 0.01;  // So many may be fat or vessels, far above the rest.
  std::vector<float> sorted;
  const std::ptrdiff_t size = image.lattice.size();
  for (std::ptrdiff_t k = 0; k < std::min<std::ptrdiff_t>(kEnough, size); ++k) {
    const float value = image.channel(0)[size > kEnough ? k * 1000003 % size : k];  // A prime.
    if (!std::isnan(value)) sorted.push_back(value);
  }
  if (sorted.empty()) return;
  std::sort(sorted.begin(), sorted.end());
  const auto count = double(sorted.size());
  if (const float cap = sorted[std::size_t((1 - kBrightest) * count)];
      cap > sorted[sorted.size() / 2]) {
    for (float& value : sorted) value = std::min(value, cap);
  }
  const double total = std::accumulate(sorted.begin(), sorted.end(), 0.0);
  double below = 0, best = 0;
  for (std::size_t k = 1; k < sorted.size(); ++k) {
    below += sorted[k - 1];
    const double dark = below / k, bright = (total - below) / (count - k);
    const double between = k * (count - k) * (bright - dark) * (bright - dark);
    if (between <= best || sorted[k] == sorted[k - 1]) continue;
    best = between, ground = sorted[k / 4], threshold = float(dark + bright) / 2,
    level = float(bright);
  }
  if (best == 0) return;

  Eigen::Matrix4d moments = Eigen::Matrix4d::Zero();
  const Shape& shape = image.lattice.shape;
  const float* value = image.channel(0);
  for (int z = 0; z < shape[0]; ++z) {
    for (int y = 0; y < shape[1]; ++y) {
      double sums[3] = {};
      for (int x = 0; x < shape[2]; ++x) {
        const double inside = *value++ > threshold;
        sums[0] += inside, sums[1] += inside * x, sums[2] += inside * x * x;
      }
      const Eigen::Vector4d start = image.lattice.frame_from_index * Eigen::Vector4d(z, y, 0, 1),
                            step = image.lattice.frame_from_index.col(2);
      moments += start * (sums[0] * start + 2 * sums[1] * step).transpose() +
                 sums[2] * step * step.transpose();
    }
  }
  centre = (moments.col(3) + moments.row(3).transpose()).head<3>() / (2 * moments(3, 3));
  radius = std::sqrt(std::max(moments.trace() / moments(3, 3) - 1 - centre.squaredNorm(), 0.0));
}

// Blurring a mask and cutting it high erodes it, and cutting it low dilates it.
Image main_body(const Image& image) {
  constexpr double kPixelsInRadius = 19;  // 4 mm for a head, which a skull's gap is wider than.
  constexpr float kBright = 0.8f, kDark = 0.5f;         // From the ground to the body's level.
  constexpr double kLeastGap = 0.05, kLeastCore = 0.2;  // Shares of the whole. A head has a gap of
                                                        // about 0.12, and a bare brain 0.02.
  const Foreground rough(image);
  if (rough.radius == 0) return above(image, INFINITY);
  const Image cubes = on_cubes(image, rough.radius / kPixelsInRadius, rough.ground);
  const Foreground body(cubes);
  const auto brighter = [&](float share) {
    return above(cubes, body.ground + share * (body.level - body.ground));
  };

  Image tissue = brighter(kDark);
  Image mask = above(blur(filled(above(blur(tissue, 1.5), 0.25f)), 1.5), 0.72f);
  keep_large_parts(mask, 0.3);
  if (const double whole = area(mask);
      (values(mask) * (1 - values(tissue))).sum() > kLeastGap * whole) {
    Image core = above(blur(brighter(kBright), 2), 0.93f);
    keep_large_parts(core, 0.4);
    core = above(blur(core, 3), 0.03f);
    values(core) *= values(tissue);
    core = filled(above(blur(core, 1), 0.5f));
    if (area(core) > kLeastCore * whole) mask = std::move(core);
  }

  Image full(image.lattice, 1, false);
  sample(blur(mask, 0.6), 0,
         mask.lattice.frame_from_index.inverse() * image.lattice.frame_from_index,
         image.lattice.shape, 0, full.channel(0));
  return above(full, 0.5f);
}

}  // namespace congeal
