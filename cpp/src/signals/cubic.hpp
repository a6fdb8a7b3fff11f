// The interpolation of a signal between its samples (Catmull-Rom).
#pragma once

#include <cmath>

#include "kernels/signal_kernels.hpp"

namespace congeal::signals {

/// Of the sample at `v`.
template <class T>
T blend(const kernels::Blend<T>& weights, const T* v) {
  return kernels::blend(weights, v[-1], v[0], v[1], v[2]);
}

/// The weights for a place `f` of the way from a sample to the next.
template <class T>
struct Cubic {
  explicit Cubic(T f)
      : value{1, f * (-1 + f * (2 - f)) / 2, f * (1 + f * (4 - 3 * f)) / 2, f * f * (f - 1) / 2},
        fraction(f) {}

  kernels::Blend<T> slope() const {
    const T f = fraction;
    return {0, (-1 + f * (4 - 3 * f)) / 2, (1 + f * (8 - 9 * f)) / 2, f * (3 * f - 2) / 2};
  }

  /// Of row[i] and its neighbours: linear beside an end or a gap, and not finite within a gap.
  T operator()(const T* row, int i, int length) const {
    if (i > 0 && i + 2 < length) {
      if (const T inside = blend(value, row + i); std::isfinite(inside)) return inside;
    }
    return fraction == 0 ? row[i] : row[i] + fraction * (row[i + 1] - row[i]);
  }

  kernels::Blend<T> value;
  T fraction;
};

}  // namespace congeal::signals
