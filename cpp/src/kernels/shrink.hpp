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

/// Sets each coefficient of `count` spectra to shrunk(index, gain(index, variance)), but keeps the
/// very first, the mean. Returns the variance of the noise that is left.
template <int Depth, class Gain, class Shrunk>
float shrink(float* spectra, int count, const float* variance, Gain gain, Shrunk shrunk) {
  constexpr int kSize = Depth * kTile;
  Floats left{};
  for (int i = 0; i < count * kSize; i += kLanes) {
    const Floats v = load(variance + i % kSize);
    const Floats g = i ? gain(i, v) : iota() == 0 ? all<Floats>(1.0f) : gain(i, v);
    store(spectra + i, shrunk(i, g));
    left += g * g * v;
  }
  return sum_lanes(left);
}

constexpr int kSpan = 2 * kSearch, kPlaces = kSpan * kSpan;

/// The squared distances from the block at `at` to those at kSpan x kSpan places around it.
template <int Depth>
void compare_blocks(const Blocks& blocks, const float* image, ptrdiff_t at, float* distances) {
  constexpr int kAbreast = 8;
  const ptrdiff_t stride = blocks.row_stride;
  for (int dx = 0; dx < kSpan; dx += kLanes) {
    for (int dy = 0; dy < kSpan; dy += kAbreast) {
      Floats sums[kAbreast]{};
      for (int z = 0; z < Depth; ++z) {
        for (int x = z; x < kSide; x += Depth) {  // So many pixels are enough in a volume too.
          const float* own = image + at + z * blocks.plane_stride + x;
          const float* others = own + (dy - kSearch) * stride + dx - kSearch;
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
      for (int k = 0; k < kAbreast; ++k)
        store(distances + (dy + k) * kSpan + dx, min(sums[k] + 1e-20f, all<Floats>(1e30f)));
    }
  }
}

/// The kGroup places, near `at` and starting with it, whose blocks differ least from the one there.
/// Blocks that overlap share their noise, so each choice adds up to `penalty` to those around it.
template <int Depth>
void find_alike(const Blocks& blocks, const float* image, ptrdiff_t at, float penalty,
                ptrdiff_t* places) {
  // The share of the penalty at each offset along an axis, from -kSpan on.
  static constexpr float kShares[2 * kSpan] = {0, 0, 0, 0,    0,   0,    0, 0,    0,   0,
                                               0, 0, 0, 0.25, 0.5, 0.75, 1, 0.75, 0.5, 0.25};
  static_assert(kShares[kSpan] == 1);
  const Floats far = all<Floats>(2e30f);
  alignas(64) float keys[kPlaces];
  compare_blocks<Depth>(blocks, image, at, keys);
  float best = keys[kSearch * kSpan + kSearch] = 0;
  places[0] = at;
  for (int k = 1, row = kSearch, col = kSearch; k < kGroup; ++k) {
    Floats least[4] = {far, far, far, far};
    for (int i = 0; i < kPlaces / kLanes; ++i) {
      const int first = i * kLanes;
      const Floats across = penalty * load(kShares + kSpan + first % kSpan - col);
      const Floats old = load(keys + first);
      const Floats distance =
          (old == best ? far : old) + across * kShares[kSpan + first / kSpan - row];
      // Each distance holds its place in its last bits, so that all differ.
      const Ints key = (load<Ints>(&distance) & -kPlaces) | (convert_lanes<Ints>(iota()) + first);
      store(keys + first, key);
      least[i % 4] = min(least[i % 4], load(&key));
    }
    best = min_lanes(min(min(least[0], least[1]), min(least[2], least[3])));
    const int place = load<int>(&best) & (kPlaces - 1);
    row = place / kSpan, col = place % kSpan;
    places[k] = at + (row - kSearch) * blocks.row_stride + col - kSearch;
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
    const auto gain = [&](int i, Floats v) {
      const Floats c = load(spectrum + i);
      return clamp(c * c / (threshold * v) - 0.5f, Floats{}, all<Floats>(1.0f));
    };
    const float left = shrink<depth()>(spectrum, 1, variance, gain,
                                       [&](int i, Floats g) { return g * load(spectrum + i); });
    synthesise<depth()>(blocks, spectrum, 1 / (left * left), at, to);
  });
}

void filter_group(const Blocks& blocks, const float* image, const float* pilot, ptrdiff_t at,
                  const float* variance, const Estimates& to) {
  // The penalty on overlap, in units of the variance.
  constexpr float kOverlap = 6;
  // Where the noise's spectrum peaks, nearby blocks share their noise, and it passes for signal. So
  // the variance there counts up to this many times.
  constexpr float kMostShared = 2.5f;
  // The pilot has lost faint detail, so the image has this share in the expected coefficient. And a
  // Wiener gain is too timid where that is near the noise, so such coefficients lose more.
  constexpr float kOwnShare = 0.08f, kFirmer = 0.22f;
  with_depth(blocks, [&](auto depth) {
    constexpr int kSize = depth() * kTile;
    Floats sum{};
    for (int i = 0; i < kSize; i += kLanes) sum += load(variance + i);
    const float usual = sum_lanes(sum) / kSize;
    alignas(64) float shared[kSize];
    for (int i = 0; i < kSize; i += kLanes) {
      const Floats v = load(variance + i);
      store(shared + i, v * min(sqrt_lanes(v * (1 / usual)), all<Floats>(kMostShared)));
    }

    ptrdiff_t places[kGroup];
    find_alike<depth()>(blocks, pilot, at, kOverlap * usual, places);
    alignas(64) float spectra[kGroup * kSize], expected[kGroup * kSize];
    for (int k = 0; k < kGroup; ++k) {
      analyse<depth()>(blocks, image + places[k], spectra + k * kSize);
      analyse<depth()>(blocks, pilot + places[k], expected + k * kSize);
    }
    transform_across<kGroup, false>(spectra, kSize);
    transform_across<kGroup, false>(expected, kSize);
    const auto gain = [&](int i, Floats v) {
      const Floats c = (1 - kOwnShare) * load(expected + i) + kOwnShare * load(spectra + i);
      return 1 - v / (c * c + v);
    };
    const float left = shrink<depth()>(spectra, kGroup, shared, gain, [&](int i, Floats g) {
      return g * load(spectra + i) - kFirmer * (1 - g) * load(expected + i);
    });
    transform_across<kGroup, true>(spectra, kSize);
    for (int k = 0; k < kGroup; ++k) {
      synthesise<depth()>(blocks, spectra + k * kSize, 1 / sqrtf(left), places[k], to);
    }
  });
}

}  // namespace
}  // namespace congeal::kernels
