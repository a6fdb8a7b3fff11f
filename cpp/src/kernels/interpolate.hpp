// The values of an image between its pixel centres, for a strip of positions. All positions are
// worked out before any pixel is read, so that the reads do not wait on arithmetic.
#pragma once

#include "kernels/chart.hpp"

namespace congeal::kernels {
namespace {

/// An image seen from one of its pixels, and a strip of positions in it. The methods give the
/// values at one vector of positions, from the i-th on.
template <class T, int Dims>
struct Sampler : Surroundings {
  static constexpr int kWidth = kLanesOf<T>;
  static constexpr int kRows = 1 << (Dims - 1);      // The rows that a cell touches.
  static constexpr int kPlanes = Dims == 2 ? 1 : 4;  // Those that a cubic touches.
  static constexpr bool kIsPacked = kFitsFloat<T> && sizeof(T) <= 2;
  using Real = std::conditional_t<kFitsFloat<T>, float, double>;
  using Reals = Vector<Real, kWidth>;
  using Indices = Vector<int, kWidth>;

  const T* pixels;
  /// A position is a cell's first corner plus a fraction in [0, 1]; `offsets` locates that corner.
  alignas(64) int cells[3][kStrip], offsets[kStrip];
  alignas(64) Real fractions[3][kStrip];
  /// For linear(): each row's two pixels, side by side.
  using Staged = std::conditional_t<kIsPacked, std::int32_t, Pair<T>>;
  alignas(64) Staged staged[kRows][kStrip];
  /// For cubic_staged(): the same for the left and the right half of each row, for one vector.
  struct Halves {
    alignas(64) Staged pairs[kPlanes][4][2][kWidth];
  };

  Indices cell(int axis, int i) const { return load<Indices>(&cells[axis][i]); }
  Reals fraction(int axis, int i) const { return load<Reals>(&fractions[axis][i]); }
  int next(int axis) const { return first[axis] < last[axis] ? strides[axis] : 0; }
  int row_offset(int row) const { return row % 2 * next(1) + (row / 2 ? next(0) : 0); }

  static Reals to_reals(Vector<T, kWidth> values) {
    if constexpr (kFitsFloat<T>) {
      return to_floats<T>(values);
    } else {
      return convert_lanes<Reals>(values);
    }
  }

  // A neighbour of weight 0 is left out, so that whole-pixel shifts are exact and spread no NaN.
  template <class V>
  static V mix(V a, V b, V t) {
    if constexpr (std::is_integral_v<T>) return a + t * (b - a);
    return t < 1 ? (t > 0 ? a + t * (b - a) : a) : b;
  }

  /// Interpolates between the rows that pair(row) gives, by fraction t(axis).
  template <class Fractions, class Pairs>
  static Reals mix_rows(Fractions t, Pairs pair) {
    const auto along = [&](int row) {
      const Pair<Reals> values = pair(row);
      return mix(values.left, values.right, t(2));
    };
    const Reals near = mix(along(0), along(1), t(1));
    if constexpr (Dims == 2) return near;
    return mix(near, mix(along(kRows - 2), along(kRows - 1), t(1)), t(0));
  }
  auto fractions_at(int i) const {
    return [this, i](int axis) { return fraction(axis, i); };
  }

  static Staged two_from(const T* left) {
    // Little-endian, as unpack() expects.
    return load<std::conditional_t<kIsPacked && sizeof(T) == 1, std::uint16_t, Staged>>(left);
  }
  static Pair<Reals> pairs_in(const Staged* pairs) {
    if constexpr (kIsPacked) {
      return unpack<T>(load<Ints>(pairs));
    } else {
      return {to_reals(every_other<0, T, kWidth>(pairs)),
              to_reals(every_other<1, T, kWidth>(pairs))};
    }
  }

  /// Copies the pixels that linear() needs, with plain loads and stores, which beat the gather
  /// instructions of current processors. For rows of two pixels or more.
  void stage(int i) {
    const T* rows[kRows];
    for (int row = 0; row < kRows; ++row) rows[row] = pixels + row_offset(row);
    for (int k = i; k < i + kWidth; ++k) {
      const ptrdiff_t at = opaque(offsets[k]);
      for (int row = 0; row < kRows; ++row) staged[row][k] = two_from(rows[row] + at);
    }
  }

  /// After stage(i).
  Reals linear(int i) const {
    return mix_rows(fractions_at(i), [&](int row) { return pairs_in(&staged[row][i]); });
  }

  /// For an image of any shape, reading no pixel but the corners themselves.
  Reals linear_by_corners(int i) const {
    return mix_rows(fractions_at(i), [&](int row) -> Pair<Reals> {
      const Indices at = load<Indices>(offsets + i) + row_offset(row);
      return {to_reals(gather<kWidth>(pixels, at)), to_reals(gather<kWidth>(pixels, at + next(2)))};
    });
  }

  /// For 2-D positions along a line that stays within `rows` rows and kWindow columns, both of
  /// which the image has: visits those rows, and lets every lane keep what is its own.
  Reals linear_in_window(int i, int rows, int cols) const {
    const auto start = [&](int axis, int length) {
      return min(min(cells[axis][i], cells[axis][i + kWidth - 1]), last[axis] + 1 - length);
    };
    const int top = start(1, rows), left = start(2, cols);
    const T* window = pixels + ptrdiff_t{top} * strides[1] + left;
    const Ints at = cell(2, i) - left;
    Ints below = cell(1, i) - top;
    auto upper = window_pairs(window, cols, at),
         lower = window_pairs(window += strides[1], cols, at);
    for (int row = 2; row < rows; ++row, below -= 1) {
      const auto here = window_pairs(window += strides[1], cols, at);
      const auto descend = [&](auto& a, auto& b, auto c) {
        a = below > 0 ? b : a, b = below > 0 ? c : b;
      };
      if constexpr (sizeof(T) == 4) {
        descend(upper.left, lower.left, here.left), descend(upper.right, lower.right, here.right);
      } else {
        descend(upper, lower, here);
      }
    }
    return mix_rows(fractions_at(i), [&](int row) {
      if constexpr (sizeof(T) == 4) {
        return row ? lower : upper;
      } else {
        return unpack<std::conditional_t<sizeof(T) == 2, T, std::uint16_t>>(row ? lower : upper);
      }
    });
  }

  /// Catmull-Rom, or a spline, along `Axis` and all later axes, the edges repeated.
  template <bool Spline = false, int Axis = 3 - Dims>
  Reals cubic(int i, Indices at = Indices{}) const {
    if constexpr (Axis == 3) {
      return to_reals(gather<kWidth>(pixels, at));
    } else {
      Reals v[4];
      for (int k = 0; k < 4; ++k) {
        const Indices index =
            clamp(cell(Axis, i) + (k - 1), all<Indices>(first[Axis]), all<Indices>(last[Axis]));
        v[k] = cubic<Spline, Axis + 1>(i, at + index * strides[Axis]);
      }
      return through<Spline>(v, fraction(Axis, i));
    }
  }

  /// Whether the 4 pixels along each axis around each of these positions all exist.
  bool is_inner(int i) const {
    int misses = 0;
    for (int a = 3 - Dims; a < 3; ++a) {
      for (int k = i; k < i + kWidth; ++k)
        misses |= (cells[a][k] - 1 - first[a]) | (last[a] - 2 - cells[a][k]);
    }
    return misses >= 0;
  }

  /// As stage(), for inner positions.
  void stage_cubic(int i, Halves& halves) const {
    const ptrdiff_t stride = strides[1];
    for (int plane = 0; plane < kPlanes; ++plane) {
      const T* corner = pixels + (Dims == 3 ? (plane - 1) * ptrdiff_t{strides[0]} : 0) - stride - 1;
      for (int k = 0; k < kWidth; ++k) {
        const T* from = corner + opaque(offsets[i + k]);
        for (int row = 0; row < 4; ++row) {
          halves.pairs[plane][row][0][k] = two_from(from + row * stride);
          halves.pairs[plane][row][1][k] = two_from(from + row * stride + 2);
        }
      }
    }
  }

  template <bool Spline>
  Reals cubic_staged(int i, const Halves& halves) const {
    Reals planes[4], rows[4];
    for (int plane = 0; plane < kPlanes; ++plane) {
      for (int row = 0; row < 4; ++row) {
        const Pair<Reals> a = pairs_in(halves.pairs[plane][row][0]),
                          b = pairs_in(halves.pairs[plane][row][1]);
        rows[row] = through<Spline>({a.left, a.right, b.left, b.right}, fraction(2, i));
      }
      planes[plane] = through<Spline>(rows, fraction(1, i));
    }
    if constexpr (Dims == 2) return planes[0];
    return through<Spline>(planes, fraction(0, i));
  }

  template <bool Spline>
  static Reals through(const Reals (&v)[4], Reals t) {
    const Reals a = v[0] - v[1], b = v[2] - v[1], c = v[3] - v[1];
    if constexpr (Spline) {  // The B-spline plus 1/42 of its second derivative.
      const auto bend = [](Reals s) { return s * (s * s * Real(1 / 6.) + Real(1 / 42.)); };
      return v[1] + t * b + bend(1 - t) * (a + b) + bend(t) * (c - 2 * b);
    }
    const Reals rise = b - a + t * (2 * a + 4 * b - c + t * (c - a - 3 * b));
    return t < 1 ? (t > 0 ? v[1] + Real(0.5) * t * rise : v[1]) : v[2];
  }
};

}  // namespace
}  // namespace congeal::kernels
