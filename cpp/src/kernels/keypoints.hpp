// Finding blobs, describing their surroundings, and comparing the descriptions.
#pragma once

#include "core/bits.hpp"
#include "kernels/histograms.hpp"

namespace congeal::kernels {
namespace {

void blobness(const float* image, int cols, ptrdiff_t size, float gain, float* out) {
  for (ptrdiff_t i = 0; i < size; i += kLanes) {
    const float *own = image + i, *up = own - cols, *down = own + cols;
    const Floats twice = 2 * load(own);
    const Floats xx = load(own - 1) + load(own + 1) - twice, yy = load(up) + load(down) - twice;
    const Floats xy = (load(up - 1) - load(up + 1) - load(down - 1) + load(down + 1)) * 0.25f;
    store(out + i, gain * (xx * yy - xy * xy), size - i);
  }
}

int peaks(const float* below, const float* own, const float* above, int cols, int size, float floor,
          int* places) {
  int count = 0;
  for (int i = 0; i < size; i += kLanes) {
    const auto ring = [&](const float* at) {
      const auto three = [](const float* p) { return max(max(load(p - 1), load(p + 1)), load(p)); };
      return max(max(three(at - cols), three(at + cols)), max(load(at - 1), load(at + 1)));
    };
    Floats most = max(max(load(below + i), load(above + i)), ring(own + i));
    if (!less_bits(max(all<Floats>(floor), most), load(own + i))) continue;
    most = max(all<Floats>(floor), max(most, max(ring(below + i), ring(above + i))));
    for (unsigned bits = less_bits(most, load(own + i)); bits; bits &= bits - 1) {
      places[count] = i + lowest_bit(bits);
      count += places[count] < size;
    }
  }
  return count;
}

/// A patch's gradients under a Gaussian window, 0 on its rim and where they are missing.
struct Slopes {
  float dx[kPatch * kPatch], dy[kPatch * kPatch];

  /// `width` is the window's standard deviation.
  Slopes(const float* patch, float width) {
    float window[kPatch];
    for (int x = 0; x < kPatch; x += kLanes) {
      const Floats away = (iota() + (x - (kPatch - 1) / 2.0f)) / width;
      store(window + x, exp_lanes(-0.5f * away * away));
    }
    window[0] = window[kPatch - 1] = 0;
    for (int y = 0; y < kPatch; ++y) {
      for (int x = 0; x < kPatch; x += kLanes) {
        const float* at = patch + clamp(y, 1, kPatch - 2) * kPatch + x;
        const Floats across = load(at + 1) - load(at - 1);
        const Floats down = load(at + kPatch) - load(at - kPatch);
        const Floats weight = window[y] * load(window + x), both = across + down;
        store(dx + y * kPatch + x, both == both ? weight * across : 0);
        store(dy + y * kPatch + x, both == both ? weight * down : 0);
      }
    }
  }
};

void directions(const float* patch, float* histogram) {
  constexpr float kWindowWidth = 2.8f;
  constexpr float kNarrowing = 1.7320508f;  // A direction's share ends at 30 degrees, not 45.
  constexpr float kStepCos = 0.96592583f, kStepSin = 0.25881905f;
  const Slopes slopes(patch, kWindowWidth);
  float c = 1, s = 0;
  for (int k = 0; k < kDirections / 2; ++k) {
    Floats forward{}, backward{};
    for (int i = 0; i < kPatch * kPatch; i += kLanes) {
      const Floats dx = load(slopes.dx + i), dy = load(slopes.dy + i);
      const Floats along = c * dx + s * dy, aside = kNarrowing * s * dx - kNarrowing * c * dy;
      forward += max(facing(along, aside), Floats{});
      backward += max(facing(-along, aside), Floats{});
    }
    histogram[k] = sum_lanes(forward), histogram[k + kDirections / 2] = sum_lanes(backward);
    const float next = c * kStepCos - s * kStepSin;
    s = s * kStepCos + c * kStepSin, c = next;
  }
}

void describe(const float* patch, std::uint8_t* descriptor) {
  constexpr int kCells = 4, kWays = 8;
  constexpr float kWindowWidth = 6.2f, kHalf = 0.70710678f;
  // The cells' centres are this far apart, and each reaches to the next.
  constexpr float kCell = 3.1f;
  // A descriptor's length. No element of a real one comes near half of it.
  constexpr float kLength = 512;
  float tents[kCells][kPatch];
  for (int k = 0; k < kCells; ++k) {
    const float centre = (kPatch - 1) / 2.0f + (k - (kCells - 1) / 2.0f) * kCell;
    for (int x = 0; x < kPatch; x += kLanes)
      store(tents[k] + x, max(1 - abs_lanes(iota() + (x - centre)) / kCell, Floats{}));
  }

  // Pooled down the columns, and then, once transposed, along the rows.
  const Slopes slopes(patch, kWindowWidth);
  float columns[kCells * kWays][kPatch];
  for (int x = 0; x < kPatch; x += kLanes) {
    for (int cell = 0; cell < kCells; ++cell) {
      Floats sums[kWays]{};
      for (int y = 0; y < kPatch; ++y) {
        if (tents[cell][y] == 0) continue;
        const Floats dx = load(slopes.dx + y * kPatch + x), dy = load(slopes.dy + y * kPatch + x);
        const Floats axes[] = {dx, kHalf * (dx + dy), dy, kHalf * (dy - dx)};
        for (int k = 0; k < kWays; ++k) {
          const Floats part = facing(k < 4 ? axes[k % 4] : -axes[k % 4], axes[(k + 2) % 4]);
          sums[k] += tents[cell][y] * max(part, Floats{});
        }
      }
      for (int k = 0; k < kWays; ++k) store(columns[cell * kWays + k] + x, sums[k]);
    }
  }
  float bins[kDescriptor];
  Floats total{};
  for (int i = 0; i < kCells * kWays; i += kLanes) {
    Floats sums[kCells]{};
    for (int x = 0; x < kPatch; ++x) {
      const Floats column = gather<kLanes>(columns[i] + x, convert_lanes<Ints>(iota()) * kPatch);
      for (int cell = 0; cell < kCells; ++cell) sums[cell] += tents[cell][x] * column;
    }
    for (int cell = 0; cell < kCells; ++cell)
      store(bins + cell * kCells * kWays + i, sums[cell]), total += sums[cell];
  }
  const float scale = kLength * kLength / (sum_lanes(total) + 1e-20f);
  for (int i = 0; i < kDescriptor; i += kLanes) {
    const Floats root = min(sqrt_lanes(scale * load(bins + i)) + 0.5f, all<Floats>(255.0f));
    store(descriptor + i, narrow<std::uint8_t>(convert_lanes<Ints>(root)));
  }
}

// Each lane holds one descriptor. All sums are of whole numbers below 2^24, and so exact.
void nearest(const std::uint8_t* descriptors, int count, const float* others, int other_count,
             Nearest* out) {
  constexpr int kWide = kLanes == 16 ? 4 : 2, kDeep = 5, kGroup = kWide * kLanes;
  const float* lengths = others + ptrdiff_t{other_count} * kDescriptor;
  for (int start = 0; start < count; start += kGroup) {
    alignas(64) float own[kDescriptor][kGroup], found[3][kGroup];
    for (int i = 0; i < kGroup; ++i) {
      const std::uint8_t* one = descriptors + ptrdiff_t{min(start + i, count - 1)} * kDescriptor;
      for (int d = 0; d < kDescriptor; ++d) own[d][i] = one[d];
    }
    Floats index[kWide]{}, first[kWide], second[kWide];
    for (int w = 0; w < kWide; ++w) first[w] = second[w] = all<Floats>(1e30f);
    for (int j = 0; j < other_count; j += kDeep) {
      const float* rows[kDeep];
      for (int k = 0; k < kDeep; ++k)
        rows[k] = others + ptrdiff_t{min(j + k, other_count - 1)} * kDescriptor;
      Floats dots[kDeep][kWide]{};
      for (int d = 0; d < kDescriptor; ++d) {
        for (int k = 0; k < kDeep; ++k) {
          for (int w = 0; w < kWide; ++w) dots[k][w] += rows[k][d] * load(own[d] + w * kLanes);
        }
      }
      for (int k = 0; k < kDeep; ++k) {
        const float length = j + k < other_count ? lengths[j + k] : 2e30f;
        for (int w = 0; w < kWide; ++w) {
          const Floats distance = length - 2 * dots[k][w];
          index[w] = distance < first[w] ? all<Floats>(float(j + k)) : index[w];
          second[w] = min(second[w], max(first[w], distance)), first[w] = min(first[w], distance);
        }
      }
    }
    for (int w = 0; w < kWide; ++w) {
      Floats length{};
      for (int d = 0; d < kDescriptor; ++d)
        length += load(own[d] + w * kLanes) * load(own[d] + w * kLanes);
      store(found[0] + w * kLanes, index[w]), store(found[1] + w * kLanes, first[w] + length);
      store(found[2] + w * kLanes, second[w] + length);
    }
    for (int i = 0; i < min(kGroup, count - start); ++i)
      out[start + i] = {int(found[0][i]), found[1][i], found[2][i]};
  }
}

}  // namespace
}  // namespace congeal::kernels
