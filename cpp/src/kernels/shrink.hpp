// Shrinks the cosine coefficients of blocks, and of groups of like blocks, towards 0.
#pragma once

#include "kernels/cosine.hpp"

namespace congeal::kernels {
namespace {

template <int Depth>
void analyse(const Blocks& blocks, const float* first, float* spectrum) {
  for (int z = 0; z < Depth; ++z) {
    transform_tile<false>(
        first + z * blocks.plane_stride, blocks.row_stride,
        [&](int y, int x, Part v) { store(spectrum + z * kTile + y * kSide + x, v); });
  }
  transform_across<Depth, false>(spectrum, kTile);
}

/// Adds the block that has this spectrum, which is used up. A block's middle is trusted most.
template <int Depth>
void synthesise(const Blocks& blocks, float* spectrum, float weight, ptrdiff_t at,
                const Estimates& to) {
  static constexpr float kTaper[kSide] = {0.44f, 0.68f, 0.88f, 1, 1, 0.88f, 0.68f, 0.44f};
  transform_across<Depth, true>(spectrum, kTile);
  for (int z = 0; z < Depth; ++z, at += blocks.plane_stride) {
    float *sums = to.sums + at, *weights = to.weights + at;
    const ptrdiff_t stride = blocks.row_stride;
    transform_tile<true>(spectrum + z * kTile, kSide, [=](int y, int x, Part v) {
      const Part share = weight * load<Part>(kTaper + x) * kTaper[y];
      const ptrdiff_t i = y * stride + x;
      store(sums + i, load<Part>(sums + i) + share * v);
      store(weights + i, load<Part>(weights + i) + share);
    });
  }
}

/// Multiplies `count` spectra by gain(index, variance), but keeps the very first coefficient, the
/// mean. Returns the variance of the noise that is left.
template <int Depth, class Gain>
float shrink(float* spectra, int count, const float* variance, Gain gain) {
  constexpr int kSize = Depth * kTile;
  Floats left{};
  for (int i = 0; i < count * kSize; i += kLanes) {
    const Floats v = load(variance + i % kSize);
    const Floats g = i ? gain(i, v) : iota() == 0 ? all<Floats>(1.0f) : gain(i, v);
    store(spectra + i, g * load(spectra + i));
    left += g * g * v;
  }
  return sum_lanes(left);
}

/// The kGroup places, near `at` and starting with it, whose blocks differ least from the one there.
template <int Depth>
void find_alike(const Blocks& blocks, const float* image, ptrdiff_t at, ptrdiff_t* places) {
  constexpr int kSpan = 2 * kSearch, kPlaces = kSpan * kSpan, kAbreast = 8;
  const ptrdiff_t stride = blocks.row_stride, corner = at - kSearch * stride - kSearch;
  // Each distance holds its place in its last bits, so that all differ.
  alignas(64) float keys[kPlaces];
  for (int dx = 0; dx < kSpan; dx += kLanes) {
    for (int dy = 0; dy < kSpan; dy += kAbreast) {
      Floats sums[kAbreast]{};
      for (int z = 0; z < Depth; ++z) {
        for (int x = z; x < kSide; x += Depth) {  // So many pixels are enough in a volume too.
          const float* own = image + at + z * blocks.plane_stride + x;
          const float* others = own + (corner - at) + dy * stride + dx;
          Floats column[kSide + kAbreast - 1];
          for (int y = 0; y < kSide + kAbreast - 1; ++y) column[y] = load(others + y * stride);
          for (int y = 0; y < kSide; ++y) {
            for (int k = 0; k < kAbreast; ++k) {
              const Floats d = column[y + k] - own[y * stride];
              sums[k] += d * d;
            }
          }
        }
      }
      for (int k = 0; k < kAbreast; ++k) {
        const int first = (dy + k) * kSpan + dx;
        const Floats distance = min(sums[k] + 1e-20f, all<Floats>(1e30f));
        store(keys + first,
              (load<Ints>(&distance) & -kPlaces) | (convert_lanes<Ints>(iota()) + first));
      }
    }
  }
  keys[kSearch * kSpan + kSearch] = 0;
  places[0] = at;
  float last = 0;
  for (int k = 1; k < kGroup; ++k) {
    const Floats far = all<Floats>(2e30f);
    Floats least[4] = {far, far, far, far};
    for (int i = 0; i < kPlaces / kLanes; ++i) {
      const Floats key = load(keys + i * kLanes);
      least[i % 4] = min(least[i % 4], key > last ? key : far);
    }
    last = min_lanes(min(min(least[0], least[1]), min(least[2], least[3])));
    const int place = load<int>(&last) % kPlaces;
    places[k] = corner + place / kSpan * stride + place % kSpan;
  }
}

/// Calls body(depth) with the blocks' depth as a constant.
template <class Body>
void with_depth(const Blocks& blocks, Body body) {
  blocks.depth == 1 ? body(std::integral_constant<int, 1>{})
                    : body(std::integral_constant<int, kDepth>{});
}

void add_power(const Blocks& blocks, const float* image, float* power) {
  with_depth(blocks, [&](auto depth) {
    alignas(64) float spectrum[depth() * kTile];
    analyse<depth()>(blocks, image, spectrum);
    for (int i = 0; i < depth() * kTile; ++i) power[i] += spectrum[i] * spectrum[i];
  });
}

void threshold_block(const Blocks& blocks, const float* image, ptrdiff_t at, const float* variance,
                     float threshold, const Estimates& to) {
  with_depth(blocks, [&](auto depth) {
    alignas(64) float spectrum[depth() * kTile];
    analyse<depth()>(blocks, image + at, spectrum);
    const float left = shrink<depth()>(spectrum, 1, variance, [&](int i, Floats v) {
      const Floats c = load(spectrum + i);
      return clamp(c * c / (threshold * v) - 0.5f, Floats{}, all<Floats>(1.0f));
    });
    synthesise<depth()>(blocks, spectrum, 1 / (left * left), at, to);
  });
}

void filter_group(const Blocks& blocks, const float* image, const float* pilot, ptrdiff_t at,
                  const float* variance, const Estimates& to) {
  with_depth(blocks, [&](auto depth) {
    constexpr int kSize = depth() * kTile;
    ptrdiff_t places[kGroup];
    find_alike<depth()>(blocks, pilot, at, places);
    alignas(64) float spectra[kGroup * kSize], expected[kGroup * kSize];
    for (int k = 0; k < kGroup; ++k) {
      analyse<depth()>(blocks, image + places[k], spectra + k * kSize);
      analyse<depth()>(blocks, pilot + places[k], expected + k * kSize);
    }
    transform_across<kGroup, false>(spectra, kSize);
    transform_across<kGroup, false>(expected, kSize);
    // Where the noise's spectrum peaks, nearby blocks share their noise, and it passes for signal.
    constexpr float kMostShared = 1.3f;  // More blurs real MR, whose noise is coarse.
    alignas(64) float shared[kSize];
    Floats sum{};
    for (int i = 0; i < kSize; i += kLanes) sum += load(variance + i);
    for (int i = 0; i < kSize; i += kLanes) {
      const Floats v = load(variance + i), excess = sqrt_lanes(v * (kSize / sum_lanes(sum)));
      store(shared + i, v * min(excess, all<Floats>(kMostShared)));
    }
    const float left = shrink<depth()>(spectra, kGroup, shared, [&](int i, Floats v) {
      const Floats c = load(expected + i);
      return 1 - v / (c * c + v);
    });
    transform_across<kGroup, true>(spectra, kSize);
    for (int k = 0; k < kGroup; ++k) {
      synthesise<depth()>(blocks, spectra + k * kSize, 1 / left, places[k], to);
    }
  });
}

}  // namespace
}  // namespace congeal::kernels
