// The interpolation of a signal between its samples (Catmull-Rom).
#pragma once

#include <algorithm>
#include <cmath>

namespace congeal::signals {

/// The weights of four neighbours, for a place `f` of the way from the second to the third.
template <class T>
struct Cubic {
  explicit Cubic(T f)
      : a(f * (-1 + f * (2 - f)) / 2),
        c(f * (1 + f * (4 - 3 * f)) / 2),
        d(f * f * (f - 1) / 2),
        fraction(f) {}

  /// `v` points at the second neighbour. As differences, so that a constant stays exact.
  T inside(const T* v) const {
    return v[0] + a * (v[-1] - v[0]) + c * (v[1] - v[0]) + d * (v[2] - v[0]);
  }

  /// The same at `count` places, a sample apart.
  void along(const T* v, int count, T* out) const {
    const Cubic weights = *this;  // A copy, which `out` cannot overlap.
    for (int k = 0; k < count; ++k) out[k] = weights.inside(v + k);
  }

  T slope(const T* v) const {
    const T f = fraction;
    return ((-1 + f * (4 - 3 * f)) * (v[-1] - v[0]) + (1 + f * (8 - 9 * f)) * (v[1] - v[0]) +
            f * (3 * f - 2) * (v[2] - v[0])) /
           2;
  }

  /// Of row[i] and its neighbours: linear beside an end or a gap, and not finite within a gap.
  T operator()(const T* row, int i, int length) const {
    if (i > 0 && i + 2 < length) {
      if (const T value = inside(row + i); std::isfinite(value)) return value;
    }
    return fraction == 0 ? row[i] : row[i] + fraction * (row[i + 1] - row[i]);
  }

  T a, c, d, fraction;
};

}  // namespace congeal::signals
