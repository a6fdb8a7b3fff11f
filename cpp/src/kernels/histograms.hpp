// Histograms of gradient directions, and their clusters.
#pragma once

#include "kernels/feature_kernels.hpp"
#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

/// The part of a gradient that belongs to a direction in a plane. It falls to 0 at 45 degrees away,
/// so that directions that far apart share every gradient out between two.
inline Floats facing(Floats along, Floats aside) { return along - abs_lanes(aside); }

void orient(const float* image, const int* shape, const float* directions, const Channels& out) {
  const ptrdiff_t cols = shape[2], area = shape[1] * cols;
  for (ptrdiff_t line = 0; line < ptrdiff_t{shape[0]} * shape[1]; ++line) {
    const ptrdiff_t z = line / shape[1], y = line % shape[1];
    const float* row = image + line * cols;
    for (int x = 0; x < cols; x += kLanes) {
      const auto across = [&](ptrdiff_t index, int length, ptrdiff_t stride) {
        return load(row + x + (index < length - 1) * stride) - load(row + x - (index > 0) * stride);
      };
      const Floats col = iota() + float(x), own = load(row + x);
      const Floats dx =
          (col < float(cols - 1) ? load(row + x + 1) : own) - (col > 0 ? load(row + x - 1) : own);
      const Floats dy = across(y, shape[1], cols), dz = across(z, shape[0], area);
      for (int k = 0; k < out.count; ++k) {
        const float* d = directions + 3 * k;
        const Floats along = d[0] * dz + d[1] * dy + d[2] * dx;
        const Floats slope = facing(along, shape[0] > 1 ? Floats{} : d[1] * dx - d[2] * dy);
        store(out.data + k * out.size + line * cols + x, slope < 0 ? 0 : slope * slope, cols - x);
      }
    }
  }
}

void share_out(const Channels& channels, float floor, bool roots) {
  const Channels all_of = channels;
  for (ptrdiff_t i = 0; i < all_of.size; i += kLanes) {
    Floats sum = all<Floats>(floor);
    for (int k = 0; k < all_of.count; ++k) sum += load(all_of.data + k * all_of.size + i);
    const Floats scale = 1 / sum;
    for (int k = 0; k < all_of.count; ++k) {
      float* at = all_of.data + k * all_of.size + i;
      const Floats share = load(at) * scale;
      store(at, roots ? sqrt_lanes(share) : share, all_of.size - i);
    }
  }
}

/// For x <= 0; good to about 0.5% where it matters.
inline Floats exp_lanes(Floats x) {
  Floats power = 1 + (x < -64 ? -64 : x) * (1 / 64.0f);
  for (int k = 0; k < 6; ++k) power *= power;
  return power < 1e-12f ? 0 : power;
}

void assign(const Channels& descriptors, const Clusters& clusters, float* posteriors) {
  constexpr int kAbreast = 8;
  const int dims = descriptors.count;
  const ptrdiff_t size = descriptors.size;
  float biases[Clusters::kMost]{};
  for (int i = 0; i < clusters.count * dims; ++i) {
    biases[i / dims] -= clusters.centres[i] * clusters.centres[i] / 2;
  }
  for (ptrdiff_t i = 0; i < size; i += kLanes) {
    Floats logs[Clusters::kMost], most = all<Floats>(-1e30f), sum{};
    for (int first = 0; first < clusters.count; first += kAbreast) {
      const float* centres[kAbreast];
      Floats dots[kAbreast];
      for (int j = 0; j < kAbreast; ++j) {
        const int k = min(first + j, clusters.count - 1);
        centres[j] = clusters.centres + k * dims, dots[j] = all<Floats>(biases[k]);
      }
      for (int d = 0; d < dims; ++d) {
        const Floats value = load(descriptors.data + d * size + i);
        for (int j = 0; j < kAbreast; ++j) dots[j] += centres[j][d] * value;
      }
      for (int j = 0; j < kAbreast; ++j) logs[first + j] = dots[j], most = max(most, dots[j]);
    }
    for (int k = 0; k < clusters.count; ++k) {
      sum += logs[k] = exp_lanes((logs[k] - most) * clusters.sharpness);
    }
    sum = 1 / sum;
    for (int k = 0; k < clusters.count; ++k)
      store(posteriors + k * size + i, logs[k] * sum, size - i);
  }
}

}  // namespace
}  // namespace congeal::kernels
