// Descriptors of local shape. Like FPFH (Rusu, Blodow and Beetz 2009) they are histograms of the
// angles between a point's normal, a neighbour's normal and the line that joins them; as in a spin
// image (Johnson and Hebert 1999) there is one for each ring. Bins are soft, and are read from
// cosines, so that the lanes need neither scatter nor acos.
#pragma once

#include "kernels/search.hpp"

namespace congeal::kernels {
namespace {

constexpr int kHeights = 5;  ///< The first bins of a ring, which swap ends when the normal does.

/// Shares 1 among `Count` bins whose centres are 0, 1, 2, ...
template <int Count>
void share_out(Floats position, Floats* bins) {
  position = clamp(position, Floats{}, all<Floats>(Count - 1.0f));
  for (int k = 0; k < Count; ++k) bins[k] = max(1 - abs_lanes(position - float(k)), Floats{});
}

inline void describe(const Tree& tree, const Axes& normals, int first, int last, float radius,
                     float* out) {
  const auto square = all<Floats>(radius * radius);
  for (int i = first; i < last; i += kLanes) {
    const Triple q = load_triple(tree.points, i, last), n = load_triple(normals, i, last);
    Floats sums[kRings][kBins] = {}, side{};
    walk(tree, q, square, [&](int j) {
      const Triple d = repeat(tree.points, j) - q, m = repeat(normals, j);
      const Floats dd = dot(d, d);
      if (!less_bits(dd, square)) return;
      const Floats length = sqrt_lanes(dd + 1e-20f), inverse = 1 / length;
      const Floats height = dot(n, d) * inverse, cosine = dot(n, m);
      const Floats ring = length * ((kRings + 1) / radius) - 1;
      Floats rings[kRings], bins[kBins];
      for (int k = 0; k < kRings; ++k) rings[k] = max(1 - abs_lanes(ring - float(k)), Floats{});
      share_out<kHeights>(2 + 3.5f * height, bins);
      share_out<4>(3.2f * sqrt_lanes(max(1 - cosine * cosine, Floats{})), bins + kHeights);
      share_out<3>(3.0f * abs_lanes(dot(m, cross(n, d)) * inverse), bins + kHeights + 4);
      side += dd < square ? height : Floats{};
      for (int k = 0; k < kRings; ++k) {
        for (int b = 0; b < kBins; ++b) sums[k][b] += rings[k] * bins[b];
      }
    });

    // The normal is signed to point at its neighbours. That is the same in both scans, however
    // little else they share, and where the neighbours leave it open the histograms are symmetric.
    float* bin = out + ptrdiff_t{i / kBlock} * kBlock * kDescriptorSize + i % kBlock;
    for (Floats* ring : sums) {
      Floats total = all<Floats>(1e-20f);
      for (int b = 0; b < kBins; ++b) total += ring[b];
      for (int b = 0; b < kBins; ++b, bin += kBlock) {
        const Floats count = b < kHeights ? (side < 0 ? ring[kHeights - 1 - b] : ring[b]) : ring[b];
        store(bin, sqrt_lanes(count / (kRings * total)));  // Dot products become Hellinger's.
      }
    }
  }
}

inline void most_alike(const float* block, const float* others, int count, int* indices,
                       float* products) {
  constexpr int kAtOnce = 8;  // Enough sums to hide the latency of adding to them.
  for (int k = 0; k < kBlock * kBlock; ++k) indices[k] = -1, products[k] = -1;
  for (int j = 0; j < count; j += kLanes) {
    const float* other = others + ptrdiff_t{j / kBlock} * kBlock * kDescriptorSize + j % kBlock;
    const Ints index = convert_lanes<Ints>(iota()) + j;
    for (int query = 0; query < kBlock; query += kAtOnce) {
      Floats sums[kAtOnce] = {};
      for (int b = 0; b < kDescriptorSize; ++b) {
        const Floats values = load(other + b * kBlock);
        for (int k = 0; k < kAtOnce; ++k) sums[k] += block[b * kBlock + query + k] * values;
      }
      for (int k = 0; k < kAtOnce; ++k) {
        const int at = (query + k) * kBlock + j % kBlock;
        const auto better = (sums[k] > load(products + at)) & (index < count);
        store(indices + at, better ? index : load<Ints>(indices + at));
        store(products + at, better ? sums[k] : load(products + at));
      }
    }
  }
}

}  // namespace
}  // namespace congeal::kernels
