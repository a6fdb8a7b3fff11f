// Interpolation of one tile of the target.
#pragma once

#include "kernels/colour.hpp"
#include "kernels/pixels.hpp"

namespace congeal::kernels {
namespace {

// Beyond this many rows, a window costs more than staging.
constexpr int kMostWindowRows = 7;

/// Rounds a value that lies within T's range, give or take rounding.
template <class T, int N, class Reals>
Vector<T, N> to_pixels(Reals value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else if constexpr (kFitsFloat<T>) {
    constexpr int kLowest = std::numeric_limits<T>::min();
    return narrow<T>(convert_lanes<Ints>(value + (0.5f - kLowest)) + kLowest);
  } else {
    double values[N];
    T pixels[N];
    store(values, value);
#pragma omp simd
    for (int i = 0; i < N; ++i) pixels[i] = to_pixel<T>(values[i]);
    return load<Vector<T, N>>(pixels);
  }
}

template <class T, int Dims>
class Tile {
  using Strip = Sampler<T, Dims>;
  using Real = typename Strip::Real;
  using Reals = typename Strip::Reals;
  using Indices = typename Strip::Indices;
  static constexpr int kWidth = Strip::kWidth;

 public:
  /// `target` is one plane, at most kStrip wide, whose first pixel is `corner` of the whole.
  Tile(const Source& source, const Resampling& how, const Target& target, const int* corner)
      : how_(how),
        target_(target),
        width_((target.shape[2] + kWidth - 1) / kWidth * kWidth),
        chart_(source, how.source_from_target, corner, target.shape[1], width_) {
    static_cast<Surroundings&>(strip_) = chart_.source;
    strip_.pixels = static_cast<const T*>(source.data) + chart_.origin;
  }

  void fill() {
    if constexpr (Dims == 2 && (std::is_same_v<T, float> || std::is_same_v<T, std::uint8_t>)) {
      if (how_.interleaved > 1)
        return how_.interleaved == 3 ? fill_colours<3>() : fill_colours<4>();
    }
    if (how_.order == 3) {
      const Reals low = all<Reals>(Real(how_.range.low)), high = all<Reals>(Real(how_.range.high));
      return fill_cubic<false>(
          [=](Reals value) { return value - value == 0 ? clamp(value, low, high) : value; });
    }
    if constexpr (std::is_same_v<T, float>) {
      if (how_.order == kSpline) return fill_cubic<true>([](Reals value) { return value; });
    }
    if constexpr (kFitsFloat<T> && kWindow > 0 && Dims == 2) {
      const auto span = [&](int a) { return fabsf(chart_.map[a][1]) * (kWidth - 1) + 3.001f; };
      const Real rows = chart_.map[1][1] == 0 ? 2 : span(1);
      if (!chart_.projective && rows < min(kMostWindowRows, strip_.length(1)) + 1 &&
          span(2) < kWindow) {
        return for_each_strip([this, count = int(rows), cols = min(strip_.length(2), kWindow)](
                                  int i) { return strip_.linear_in_window(i, count, cols); });
      }
    }
    if (strip_.length(2) > 1) {
      return for_each_strip([&](int i) { return strip_.linear(i); },
                            [&](int i) { strip_.stage(i); });
    }
    for_each_strip([&](int i) { return strip_.linear_by_corners(i); });
  }

 private:
  template <bool Spline, class Clip>
  void fill_cubic(Clip clip) {
    // Pixels are best staged long before they are read, but those of a volume would fill the cache.
    constexpr int kSlots = Dims == 2 ? kStrip / kWidth : 1;
    typename Strip::Halves staged[kSlots];
    bool inner[kSlots];
    const auto stage = [&](int i) {
      const int slot = i / kWidth % kSlots;
      if ((inner[slot] = strip_.is_inner(i))) strip_.stage_cubic(i, staged[slot]);
    };
    const auto value = [&](int i) {
      const int slot = i / kWidth % kSlots;
      if (Dims == 3) stage(i);
      return clip(inner[slot] ? strip_.template cubic_staged<Spline>(i, staged[slot])
                              : strip_.template cubic<Spline>(i));
    };
    for_each_strip(value, [&](int i) {
      if (Dims == 2) stage(i);
    });
  }

  template <int Channels>
  void fill_colours() {
    const Target to = target_;
    const int strip_rows = kStrip / width_;
    for (int first_row = 0; first_row < to.shape[1]; first_row += strip_rows) {
      const int rows = min(strip_rows, to.shape[1] - first_row);
      chart_.projective ? locate<true, Channels>(first_row, rows)
                        : locate<false, Channels>(first_row, rows);
      for (int i = 0; i < rows * width_; i += 4)
        prefetch(strip_.pixels, (strip_.offsets[i] + chart_.ahead) * ptrdiff_t{sizeof(T)});
      for (int row = 0; row < rows; ++row) {
        const ptrdiff_t at = (first_row + row) * to.strides[1];
        const Row<T> part{static_cast<T*>(to.data) + at * Channels,
                          row * width_,
                          to.shape[2],
                          outside_,
                          float(how_.reach),
                          float(how_.fill)};
        mix_colours<Channels>(strip_, part);
        for (int k = 0; to.valid && k < part.count; ++k)
          to.valid[at + k] = outside_[part.first + k] < part.reach;
      }
    }
  }

  template <bool Projective, int Channels = 1>
  void locate(int first_row, int rows) {
    const auto chart = chart_;  // A copy, which the stores cannot touch.
    Indices last_cell[3], strides[3];
    for (int a = 3 - Dims; a < 3; ++a) {
      last_cell[a] = all<Indices>(max(strip_.last[a] - 1, 0));
      strides[a] = all<Indices>(strip_.strides[a]);
    }
    const int width = width_;
    for (int row = first_row, i = 0; row < first_row + rows; ++row) {
      Reals cols = iota<Reals>();
      for (const int end = i + width; i < end; i += kWidth, cols += Real(kWidth)) {
        Reals outside{};
        Indices offset{};
        for (int a = 3 - Dims; a < 3; ++a) {
          const Reals position = chart.template locate<Projective>(a, row, cols, outside);
          const Indices cell = min(convert_lanes<Indices>(position), last_cell[a]);
          offset += a == 2 ? cell * Channels : cell * strides[a];
          store(&strip_.cells[a][i], cell);
          store(&strip_.fractions[a][i], position - convert_lanes<Reals>(cell));
        }
        store(strip_.offsets + i, offset);
        store(outside_ + i, outside);
      }
    }
  }

  // Calls prepare(i) for each vector of a strip, then stores value(i) for each.
  template <class Value, class Prepare = void (*)(int)>
  void for_each_strip(Value value, Prepare prepare = [](int) {}) {
    const Target to = target_;
    const Real reach = Real(how_.reach);
    const Reals fill = all<Reals>(Real(how_.fill));
    const int width = width_, strip_rows = kStrip / width;
    // A loop over channels would slow slanted reads of bytes by a third.
    const int channels = std::is_same_v<T, float> ? how_.channels : 1;
    const ptrdiff_t step = std::is_same_v<T, float> ? how_.source_step : 0;
    for (int first_row = 0; first_row < to.shape[1]; first_row += strip_rows) {
      const int rows = min(strip_rows, to.shape[1] - first_row);
      chart_.projective ? locate<true>(first_row, rows) : locate<false>(first_row, rows);
      for (int c = 0; c < channels; ++c, strip_.pixels += step) {
        for (int i = 0; i < rows * width; i += kWidth) {
          for (int k = i; k < i + kWidth && k % 8 == 0; k += 8) {
            prefetch(strip_.pixels, (strip_.offsets[k] + chart_.ahead) * ptrdiff_t{sizeof(T)});
          }
          if constexpr (!std::is_pointer_v<Prepare>) prepare(i);
        }
        T* const pixels = static_cast<T*>(to.data) + c * how_.target_step;
        for (int row = first_row, i = 0; row < first_row + rows; ++row) {
          for (int col = 0; col < width; col += kWidth, i += kWidth) {
            const ptrdiff_t at = row * to.strides[1] + col, left = to.shape[2] - col;
            const auto in_view = load<Reals>(outside_ + i) < reach;
            T* out = pixels + at;
            prefetch(out, 2 * to.strides[1] * ptrdiff_t{sizeof(T)});
            const Reals found = value(i);
            store(out, to_pixels<T, kWidth>(in_view ? found : fill), left);
            if (to.valid) {
              if constexpr (kFitsFloat<T>) {
                store(to.valid + at, narrow<std::uint8_t>(in_view ? all<Ints>(1) : Ints{}), left);
              } else if constexpr (kWidth > 1) {
                store(to.valid + at, convert_lanes<Vector<std::uint8_t, kWidth>>(in_view & 1),
                      left);
              } else {
                to.valid[at] = in_view;
              }
            }
          }
        }
      }
      strip_.pixels -= channels * step;
    }
  }

  const Resampling& how_;
  const Target target_;
  const int width_;
  const Chart<Real, Dims> chart_;
  Strip strip_;
  /// The distance by which each position of the strip misses the source.
  alignas(64) Real outside_[kStrip];
};

}  // namespace
}  // namespace congeal::kernels
