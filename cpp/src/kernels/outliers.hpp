// Pixels that stand out from their neighbours.
#pragma once

#include "core/bits.hpp"
#include "kernels/feature_kernels.hpp"
#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

int outliers(const float* row, int up, int down, int size, float least, int* places) {
  const int steps[] = {-1, 1, up - 1, up, up + 1, down - 1, down, down + 1};
  int count = 0;
  for (int x = 0; x < size; x += kLanes) {
    const Floats high = load(row + x) - least, low = load(row + x) + least;
    Floats below{}, above{};
    for (const int step : steps) {
      const Floats near = load(row + x + step);
      below = near <= high ? below + 1 : below, above = near >= low ? above + 1 : above;
    }
    for (unsigned bits = less_bits(all<Floats>(5.5f), max(below, above)); bits; bits &= bits - 1) {
      if (x + lowest_bit(bits) < size) places[count++] = x + lowest_bit(bits);
    }
  }
  return count;
}

}  // namespace
}  // namespace congeal::kernels
