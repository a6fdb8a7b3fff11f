// Linear interpolation of 2-D images whose 3 or 4 channels are interleaved. A pixel's channels are
// read together, so that colour costs little more than grey.
#pragma once

#include "kernels/interpolate.hpp"

namespace congeal::kernels {
namespace {

/// One row of the target, whose positions lie in a strip from the `first` on.
template <class T>
struct Row {
  T* out;
  int first, count;
  /// For each position of the strip, how far it misses the source; from `reach` on it takes `fill`.
  const float* outside;
  float reach, fill;
};

/// A pixel of bytes fits a lane.
template <int Channels>
void mix_colours(const Sampler<std::uint8_t, 2>& strip, const Row<std::uint8_t>& row) {
  // The two pixels of each row, each in a word. For 3 channels the second word starts a byte early,
  // so as to read nothing beyond its pixel.
  alignas(64) Pair<std::int32_t> pairs[2][kStrip];
  alignas(64) std::int32_t mixed[kStrip];
  const int width = (row.count + kLanes - 1) / kLanes * kLanes;
  const std::uint8_t* rows[] = {strip.pixels, strip.pixels + strip.next(1)};
  for (int k = 0; k < width; ++k) {
    const ptrdiff_t at = opaque(strip.offsets[row.first + k]);
    for (int r = 0; r < 2; ++r) {
      const auto both = Channels == 4
                            ? load<std::uint64_t>(rows[r] + at)
                            : load<std::uint32_t>(rows[r] + at) |
                                  std::uint64_t{load<std::uint32_t>(rows[r] + at + 2)} << 32;
      memcpy(&pairs[r][k], &both, sizeof both);
    }
  }
  for (int k = 0; k < width; k += kLanes) {
    const auto in_view = load(row.outside + row.first + k) < row.reach;
    const Ints corners[] = {every_other<0, int>(&pairs[0][k]), every_other<1, int>(&pairs[0][k]),
                            every_other<0, int>(&pairs[1][k]), every_other<1, int>(&pairs[1][k])};
    Ints packed{};
#pragma GCC unroll 4
    for (int c = Channels - 1; c >= 0; --c) {
      const auto byte = [&](int corner, int place) {
        return convert_lanes<Floats>(corners[corner] >> 8 * place & 255);
      };
      const Floats value = strip.mix_rows(strip.fractions_at(row.first + k), [&](int r) {
        return Pair<Floats>{byte(2 * r, c), byte(2 * r + 1, c + 4 - Channels)};
      });
      const Ints rounded = convert_lanes<Ints>((in_view ? value : row.fill) + 0.5f);
      packed = c == 3 ? (rounded ^ 128) - 128 : packed * 256 + rounded;  // No overflow.
    }
    store(mixed + k, packed);
  }
  if (Channels == 4) return void(memcpy(row.out, mixed, 4 * row.count));
  // Each store spills into the next pixel, until the last.
  for (int k = 0; k + 1 < row.count; ++k) memcpy(row.out + Channels * k, mixed + k, 4);
  memcpy(row.out + Channels * (row.count - 1), mixed + row.count - 1, Channels);
}

/// A pixel of floats fits a short vector.
template <int Channels>
void mix_colours(const Sampler<float, 2>& strip, const Row<float>& row) {
#ifdef __GNUC__
  using Colour = Vector<float, 4>;
  const auto mix = [&](Colour a, Colour b, float t) { return strip.mix(a, b, all<Colour>(t)); };
  const ptrdiff_t below = strip.next(1);
  for (int k = 0, i = row.first; k < row.count; ++k, ++i) {
    const auto along = [&](const float* left) {
      const auto end = load<Colour>(left + 2 * Channels - 4);
      const Colour right = Channels == 4 ? end : Colour{end[1], end[2], end[3], end[0]};
      return mix(load<Colour>(left), right, strip.fractions[2][i]);
    };
    const float* corner = strip.pixels + strip.offsets[i];
    const Colour value = row.outside[i] < row.reach
                             ? mix(along(corner), along(corner + below), strip.fractions[1][i])
                             : all<Colour>(row.fill);
    memcpy(row.out + Channels * k, &value, Channels * sizeof(float));
  }
#else
  for (int k = 0, i = row.first; k < row.count; ++k, ++i) {
    for (int c = 0; c < Channels; ++c) {
      const float* corner = strip.pixels + strip.offsets[i] + c;
      const float value = strip.mix_rows(strip.fractions_at(i), [&](int r) {
        return Pair<float>{corner[strip.row_offset(r)], corner[strip.row_offset(r) + Channels]};
      });
      row.out[Channels * k + c] = row.outside[i] < row.reach ? value : row.fill;
    }
  }
#endif
}

}  // namespace
}  // namespace congeal::kernels
