// Resampling that copies the nearest pixel, so that labels of any type stay as they are.
#pragma once

#include "kernels/chart.hpp"
#include "kernels/pixels.hpp"

namespace congeal::kernels {
namespace {

/// The pixels of the source that one row of a tile takes.
struct Picks {
  alignas(64) int offsets[kStrip];
  alignas(64) std::uint8_t in_view[kStrip];
  /// Whether all of them are in view, and whether any is.
  bool all_seen = true, any_seen = false;

  template <bool Projective, int Dims>
  void find(const Chart<float, Dims> chart, int row, int count, float reach) {
    unsigned all_bits = (1u << kLanes) - 1, any_bits = 0;
    Floats cols = iota();
    for (int i = 0; i < count; i += kLanes, cols += float(kLanes)) {
      Floats outside{};
      Ints offset{};
      for (int a = 3 - Dims; a < 3; ++a) {
        const Floats position = chart.template locate<Projective>(a, row, cols, outside);
        const Ints index = convert_lanes<Ints>(position + 0.5f);
        offset += min(index, all<Ints>(chart.source.last[a])) * chart.source.strides[a];
      }
      store(offsets + i, offset);
      store(in_view + i, narrow<std::uint8_t>(outside < reach ? all<Ints>(1) : Ints{}));
      const unsigned bits = less_bits(outside, all<Floats>(reach));
      all_bits &= bits, any_bits |= bits;
    }
    all_seen = all_bits == (1u << kLanes) - 1, any_seen = any_bits != 0;
  }
};

template <class T, class Channels>
void copy_picks(const T* pixels, ptrdiff_t ahead, const int* offsets, int count, Channels channels,
                T* out) {
  constexpr int kRun = 8;
  const auto copy_one = [=](int k) {
    memcpy(out + k * channels, pixels + opaque(offsets[k]), channels * sizeof(T));
  };
  int k = 0;
  for (; k + kRun <= count; k += kRun) {
    prefetch(pixels, (offsets[k] + ahead) * ptrdiff_t{sizeof(T)});
#pragma GCC unroll 8
    for (int j = 0; j < kRun; ++j) copy_one(k + j);
  }
  for (; k < count; ++k) copy_one(k);
}

template <class T, int Dims>
void pick_nearest(const Source& source, const Resampling& how, const Target& tile,
                  const int* corner) {
  const int count = tile.shape[2];
  const Chart<float, Dims> chart(source, how.source_from_target, corner, tile.shape[1], count);
  const T* const pixels = static_cast<const T*>(source.data) + chart.origin;
  const T fill = to_pixel<T>(how.fill);
  with_step(how.interleaved, [&](auto channels) {
    Picks picks;
    for (int row = 0; row < tile.shape[1]; ++row) {
      chart.projective ? picks.find<true>(chart, row, count, float(how.reach))
                       : picks.find<false>(chart, row, count, float(how.reach));
      if (tile.valid) memcpy(tile.valid + row * tile.strides[1], picks.in_view, count);
      T* const out = static_cast<T*>(tile.data) + row * tile.strides[1] * channels;
      if (picks.any_seen) copy_picks(pixels, chart.ahead, picks.offsets, count, channels, out);
      if (picks.all_seen) continue;
#pragma omp simd
      for (int k = 0; k < count; ++k) {
        for (int c = 0; c < channels; ++c)
          out[k * channels + c] = picks.in_view[k] ? out[k * channels + c] : fill;
      }
    }
  });
}

}  // namespace
}  // namespace congeal::kernels
