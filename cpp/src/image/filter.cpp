#include "image/filter.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

using kernels::Taps;

constexpr Taps kUnchanged{0, 1, {1}};
constexpr Taps kBinomialHalving{2, 2, {6 / 16.f, 4 / 16.f, 1 / 16.f}};
// Below this share of valid pixels, an average is too lopsided to stand for its centre.
constexpr float kLeastCoverage = 0.5f;

// Taps in proportion to weight(distance), which sum to 1.
template <class Weight>
Taps normalised(int radius, Weight weight) {
  Taps taps{std::min(radius, Taps::kMostRadius), 1, {}};
  float total = 0;
  for (int k = 0; k <= taps.radius; ++k) {
    taps.weights[k] = weight(k);
    total += (k ? 2 : 1) * taps.weights[k];
  }
  for (float& one : taps.weights) one /= total;
  return taps;
}

Taps gaussian(double sigma) {
  return normalised(int(std::ceil(2.2 * sigma)),
                    [=](int k) { return std::exp(float(-0.5 * k * k / (sigma * sigma))); });
}

Image filter(const Image& image, const std::array<Taps, 3>& taps) {
  const Shape& shape = image.lattice.shape;
  Image out(image.lattice.thin({taps[0].step, taps[1].step, taps[2].step}), image.channels, false);
  Buffer scratch(std::ptrdiff_t{kernels::kBlock} * (shape[2] + 4 * kernels::kBlock) +
                 (taps[0].radius ? std::ptrdiff_t{shape[1]} * shape[2] : 0));
  const auto run = [&](const float* from, float* to) {
    kernels::get().filter(from, shape.data(), taps.data(), to, scratch.data());
  };
  for (int c = 0; c < image.channels; ++c) {
    const float* from = image.channel(c);
    float* to = out.channel(c);
    if (!image.has_missing) {
      run(from, to);
      continue;
    }
    Buffer part(image.lattice.size()), coverage(out.lattice.size());
    const float* end = image.channel(c + 1);
    std::transform(from, end, part.data(), [](float v) { return std::isnan(v) ? 0 : v; });
    run(part.data(), to);
    std::transform(from, end, part.data(), [](float v) { return std::isnan(v) ? 0.f : 1.f; });
    run(part.data(), coverage.data());
    for (std::ptrdiff_t i = 0; i < out.lattice.size(); ++i) {
      to[i] = coverage[i] < kLeastCoverage ? NAN : to[i] / coverage[i];
      out.has_missing |= coverage[i] < kLeastCoverage;
    }
  }
  return out;
}

Image filter(const Image& image, const Taps& taps) {
  const auto along = [&](int axis) { return image.lattice.shape[axis] > 1 ? taps : kUnchanged; };
  return filter(image, {along(0), along(1), along(2)});
}

}  // namespace

Image blur(const Image& image, const Point& sigma) {
  const auto along = [&](int axis) {
    return image.lattice.shape[axis] > 1 && sigma[axis] > 0 ? gaussian(sigma[axis]) : kUnchanged;
  };
  return filter(image, {along(0), along(1), along(2)});
}

Image box_mean(const Image& image, int radius) {
  return filter(image, normalised(radius, [](int) { return 1.0f; }));
}

Image spline_coefficients(const Image& image) {
  // The spline takes the values (4, 13, 4) / 21 at whole pixels. The inverse of that filter decays
  // by this ratio, to 2e-5 past the last tap.
  constexpr float kPole = -0.34413115f;
  return filter(image, normalised(9, [](int k) { return float(std::pow(kPole, k)); }));
}

Image halve(const Image& image, const Shape& steps) {
  const auto along = [&](int axis) { return steps[axis] == 2 ? kBinomialHalving : kUnchanged; };
  return filter(image, {along(0), along(1), along(2)});
}

Image reduce(const Image& image, double pixel) {
  Image reduced = halve(image, image.lattice.halving(pixel));
  for (Shape steps; volume(steps = reduced.lattice.halving(pixel)) > 1;) {
    reduced = halve(reduced, steps);
  }
  return reduced;
}

}  // namespace congeal
