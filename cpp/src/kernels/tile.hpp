// Resampling of one tile of the target. It has its own origin in the source, which keeps positions
// small enough for floats.
#pragma once

#include <limits>

#include "kernels/colour.hpp"

namespace congeal::kernels {
namespace {

// The processor cannot foresee slanted reads, so they are asked for this many rows ahead.
constexpr int kRowsAhead = 5;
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
    constexpr T kLowest = std::numeric_limits<T>::min(), kHighest = std::numeric_limits<T>::max();
    return value >= double(kHighest) ? kHighest : T(max(floor(value + 0.5), double(kLowest)));
  }
}

template <class T, int Dims>
class Tile {
  using Strip = Sampler<T, Dims>;
  using Real = typename Strip::Real;
  using Reals = typename Strip::Reals;
  using Indices = typename Strip::Indices;
  static constexpr int kWidth = Strip::kWidth;
  static constexpr bool kIsStaged = kFitsFloat<T> || std::is_same_v<T, double>;

 public:
  /// `target` is one plane, at most kStrip wide, whose first pixel is `corner` of the whole.
  Tile(const Source& source, const Resampling& how, const Target& target, const int* corner)
      : how_(how), target_(target), width_((target.shape[2] + kWidth - 1) / kWidth * kWidth) {
    double map[4][3];
    for (int a = 0; a < 4; ++a) {
      const double* m = how.source_from_target + 4 * a;
      map[a][0] = m[1], map[a][1] = m[2];
      map[a][2] = m[0] * corner[0] + m[1] * corner[1] + m[2] * corner[2] + m[3];
    }
    const auto at_corner = [&](int a, int i) {
      return map[a][0] * (i / 2 * (target.shape[1] - 1)) + map[a][1] * (i % 2 * width_) + map[a][2];
    };
    bool meets_horizon = false;
    for (int i = 0; i < 4; ++i) meets_horizon |= !(at_corner(3, i) * map[3][2] > 0);
    projective_ = map[3][0] != 0 || map[3][1] != 0 || meets_horizon;

    const double unit = meets_horizon ? 1 : 1 / map[3][2];
    strip_.pixels = static_cast<const T*>(source.data);
    for (int a = 3 - Dims; a < 3; ++a) {
      double low = source.shape[a] - 2;
      for (int i = 0; i < 4; ++i) {
        low = min(low, projective_ ? at_corner(a, i) / at_corner(3, i) : at_corner(a, i) * unit);
      }
      const int origin = meets_horizon ? 0 : int(max(low, 0.0));
      strip_.pixels += origin * source.strides[a];
      strip_.first[a] = -origin, strip_.last[a] = source.shape[a] - 1 - origin;
      strip_.strides[a] = int(source.strides[a]);
      for (int j = 0; j < 3; ++j) map_[a][j] = Real((map[a][j] - origin * map[3][j]) * unit);
      ahead_ += ptrdiff_t(clamp(kRowsAhead * double(map_[a][0]), -1e3, 1e3)) * source.strides[a];
    }
    for (int j = 0; j < 3; ++j) map_[3][j] = Real(map[3][j] * unit);
  }

  void fill() {
    if constexpr (Dims == 2 && (std::is_same_v<T, float> || std::is_same_v<T, std::uint8_t>)) {
      if (how_.interleaved > 1)
        return how_.interleaved == 3 ? fill_colours<3>() : fill_colours<4>();
    }
    if (how_.order == 0) return for_each_strip([&](int i) { return strip_.nearest(i); });
    if (how_.order == 3) {
      const Reals low = all<Reals>(Real(how_.range.low)), high = all<Reals>(Real(how_.range.high));
      return fill_cubic<false>(
          [=](Reals value) { return value - value == 0 ? clamp(value, low, high) : value; });
    }
    if constexpr (std::is_same_v<T, float>) {
      if (how_.order == kSpline) return fill_cubic<true>([](Reals value) { return value; });
    }
    const auto length = [&](int a) { return strip_.last[a] - strip_.first[a] + 1; };
    if constexpr (kFitsFloat<T> && kWindow > 0 && Dims == 2) {
      const auto span = [&](int a) { return fabsf(map_[a][1]) * (kWidth - 1) + 3.001f; };
      const Real rows = map_[1][1] == 0 ? 2 : span(1);
      if (!projective_ && rows < min(kMostWindowRows, length(1)) + 1 && span(2) < kWindow) {
        return for_each_strip([this, count = int(rows), cols = min(length(2), kWindow)](int i) {
          return strip_.linear_in_window(i, count, cols);
        });
      }
    }
    if constexpr (kIsStaged) {
      if (length(2) > 1) {
        return for_each_strip([&](int i) { return strip_.linear(i); },
                              [&](int i) { strip_.stage(i); });
      }
    }
    for_each_strip([&](int i) { return strip_.linear_by_corners(i); });
  }

 private:
  template <bool Spline, class Clip>
  void fill_cubic(Clip clip) {
    if constexpr (kIsStaged && Dims == 2) {
      bool inner[kStrip / kWidth];
      const auto value = [&](int i) {
        return clip(inner[i / kWidth] ? strip_.template cubic_staged<Spline>(i)
                                      : strip_.template cubic<Spline>(i));
      };
      for_each_strip(value, [&](int i) {
        if ((inner[i / kWidth] = strip_.is_inner(i))) strip_.stage_cubic(i);
      });
    } else {
      for_each_strip([&](int i) { return clip(strip_.template cubic<Spline>(i)); });
    }
  }

  template <int Channels>
  void fill_colours() {
    const Target to = target_;
    const int strip_rows = kStrip / width_;
    for (int first_row = 0; first_row < to.shape[1]; first_row += strip_rows) {
      const int rows = min(strip_rows, to.shape[1] - first_row);
      projective_ ? locate<true, Channels>(first_row, rows)
                  : locate<false, Channels>(first_row, rows);
      for (int i = 0; i < rows * width_; i += 4)
        prefetch(strip_.pixels, (strip_.offsets[i] + ahead_) * ptrdiff_t{sizeof(T)});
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
    Real map[4][3];
    memcpy(map, map_, sizeof map);
    Reals last[3];
    Indices last_cell[3], strides[3];
    for (int a = 3 - Dims; a < 3; ++a) {
      last[a] = all<Reals>(Real(strip_.last[a]));
      last_cell[a] = all<Indices>(max(strip_.last[a] - 1, 0));
      strides[a] = all<Indices>(strip_.strides[a]);
    }
    const int width = width_;
    for (int row = first_row, i = 0; row < first_row + rows; ++row) {
      Reals cols = iota<Reals>();
      for (const int end = i + width; i < end; i += kWidth, cols += Real(kWidth)) {
        const auto coordinate = [&](int a) {
          return map[a][1] * cols + (map[a][0] * Real(row) + map[a][2]);
        };
        Reals outside{};
        Indices offset{};
        for (int a = 3 - Dims; a < 3; ++a) {
          const Reals free = Projective ? coordinate(a) / coordinate(3) : coordinate(a);
          const Reals position = clamp(free, Reals{}, last[a]);
          const Indices cell = min(convert_lanes<Indices>(position), last_cell[a]);
          outside = max(outside, max(free - position, position - free));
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
      projective_ ? locate<true>(first_row, rows) : locate<false>(first_row, rows);
      for (int c = 0; c < channels; ++c, strip_.pixels += step) {
        for (int i = 0; i < rows * width; i += kWidth) {
          for (int k = i; k < i + kWidth && k % 8 == 0; k += 8) {
            prefetch(strip_.pixels, (strip_.offsets[k] + ahead_) * ptrdiff_t{sizeof(T)});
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
            const auto found = value(i);
            if constexpr (std::is_same_v<decltype(found), const Reals>) {
              store(out, to_pixels<T, kWidth>(in_view ? found : fill), left);
            } else if constexpr (kFitsFloat<T>) {
              store(out, to_pixels<T, kWidth>(in_view ? Strip::to_reals(found) : fill), left);
            } else {  // Wide labels would not survive a double.
              *out = in_view ? found : to_pixels<T, 1>(fill);
            }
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
  /// From the tile's (row, col, 1) to homogeneous positions in the strip's image.
  Real map_[4][3]{};
  bool projective_;
  ptrdiff_t ahead_ = 0;
  Strip strip_;
  /// The distance by which each position of the strip misses the source.
  alignas(64) Real outside_[kStrip];
};

}  // namespace
}  // namespace congeal::kernels
