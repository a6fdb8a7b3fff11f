// The values of an image between its pixel centres, for a strip of positions. All positions are
// worked out before any pixel is read, so that the reads do not wait on arithmetic.
#pragma once

#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

constexpr int kStrip = 256;

/// An image seen from one of its pixels, and a strip of positions in it. The methods give the
/// values at one vector of positions, from the i-th on.
template <class T, int Dims>
struct Sampler {
  static constexpr int kWidth = kLanesOf<T>;
  static constexpr int kRows = 1 << (Dims - 1);  // The rows that a cell touches.
  using Real = std::conditional_t<kFitsFloat<T>, float, double>;
  using Reals = Vector<Real, kWidth>;
  using Indices = Vector<int, kWidth>;

  /// Pixels from `first` (<= 0) to `last` exist; positions start at 0.
  const T* pixels;
  int first[3], last[3], strides[3];

  /// A position is a cell's first corner plus a fraction in [0, 1]; `offsets` locates that corner.
  alignas(64) int cells[3][kStrip], offsets[kStrip];
  alignas(64) Real fractions[3][kStrip];
  /// For linear(): each row's two pixels, side by side.
  using Staged = std::conditional_t<sizeof(T) <= 2, std::int32_t, Pair<T>>;
  /// For cubic_staged(), in 2-D: the same for the left and the right half of four rows.
  alignas(64) Staged staged[8][kStrip];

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
  static Reals mix(Reals a, Reals b, Reals t) {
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

  Vector<T, kWidth> nearest(int i) const {
    Indices at = load<Indices>(offsets + i);
    for (int a = 3 - Dims; a < 3; ++a)
      at = convert_lanes<Indices>(fraction(a, i) < Real(0.5)) ? at : at + strides[a];
    return gather<kWidth>(pixels, at);
  }

  static Staged two_from(const T* left) {
    // Little-endian, as unpack() expects.
    return load<std::conditional_t<sizeof(T) == 1, std::uint16_t, Staged>>(left);
  }
  Pair<Reals> staged_pairs(int row, int i) const {
    if constexpr (sizeof(T) > 2) {
      return {every_other<0, T, kWidth>(&staged[row][i]),
              every_other<1, T, kWidth>(&staged[row][i])};
    } else {
      return unpack<T>(load<Ints>(&staged[row][i]));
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
    return mix_rows(fractions_at(i), [&](int row) { return staged_pairs(row, i); });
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

  /// Whether the 4 x 4 pixels around each of these 2-D positions all exist.
  bool is_inner(int i) const {
    int misses = 0;
    for (int a = 1; a < 3; ++a) {
      for (int k = i; k < i + kWidth; ++k)
        misses |= (cells[a][k] - 1 - first[a]) | (last[a] - 2 - cells[a][k]);
    }
    return misses >= 0;
  }

  /// As stage(), for inner positions.
  void stage_cubic(int i) {
    const T* corner = pixels - strides[1] - 1;
    const ptrdiff_t stride = strides[1];
    for (int k = i; k < i + kWidth; ++k) {
      const T* from = corner + opaque(offsets[k]);
      for (int half = 0; half < 8; ++half)
        staged[half][k] = two_from(from + half / 2 * stride + half % 2 * 2);
    }
  }

  /// After stage_cubic(i).
  template <bool Spline>
  Reals cubic_staged(int i) const {
    Reals rows[4];
    for (int row = 0; row < 4; ++row) {
      const Pair<Reals> a = staged_pairs(2 * row, i), b = staged_pairs(2 * row + 1, i);
      rows[row] = through<Spline>({a.left, a.right, b.left, b.right}, fraction(2, i));
    }
    return through<Spline>(rows, fraction(1, i));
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
