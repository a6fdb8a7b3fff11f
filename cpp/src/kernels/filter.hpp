// Separable filters, and the pointwise steps of local contrast normalisation.
#pragma once

#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

/// The index that `i` reflects to, about the outer edges of [0, size).
inline int mirror(int i, int size) {
  while (i < 0 || i >= size) i = i < 0 ? -1 - i : 2 * size - 1 - i;
  return i;
}

/// out = the filter across lines, of which line(k) is the one k steps from the centre.
template <int Radius, class Line>
void combine(const Taps& taps, Line line, ptrdiff_t size, float* out) {
  const float* lines[2 * Radius + 1];
  Floats weights[Radius + 1];
  for (int k = -Radius; k <= Radius; ++k) lines[Radius + k] = line(k);
  for (int k = 0; k <= Radius; ++k) weights[k] = all<Floats>(taps.weights[k]);
  for (ptrdiff_t i = 0; i < size; i += kLanes) {
    Floats sum = weights[0] * load(lines[Radius] + i);
    for (int k = 1; k <= Radius; ++k) {
      sum += weights[k] * (load(lines[Radius - k] + i) + load(lines[Radius + k] + i));
    }
    store(out + i, sum, size - i);
  }
}

/// Filters `count` lines across the axis, from line `first` of the output on.
void filter_across(const float* in, int length, ptrdiff_t size, const Taps& taps, int first,
                   int count, float* out, ptrdiff_t out_stride) {
  with_constant<Taps::kMostRadius>(taps.radius, [&](auto radius) {
    for (int i = 0; i < count; ++i) {
      const int centre = (first + i) * taps.step;
      const auto line = [&](int k) { return in + mirror(centre + k, length) * size; };
      combine<radius()>(taps, line, size, out + i * out_stride);
    }
  });
}

/// Filters along `count` rows, which have room for a margin on each side and are overwritten.
void filter_along(float* rows, ptrdiff_t stride, int count, int size, const Taps& taps,
                  float* out) {
  for (float* row = rows; row < rows + count * stride; row += stride) {
    for (int k = 1; k <= taps.radius; ++k) {
      row[-k] = row[mirror(-k, size)], row[size - 1 + k] = row[mirror(size - 1 + k, size)];
    }
  }
  const int kept = (size + taps.step - 1) / taps.step;
  with_constant<Taps::kMostRadius>(taps.radius, [&](auto radius) {
    for (int i = 0; i < count; ++i) {
      float* row = rows + i * stride;
      // To be thinned, the result goes back into the row, behind what is still to be read.
      float* to = taps.step == 1 ? out + ptrdiff_t{i} * kept : row - kBlock;
      combine<radius()>(taps, [row](int k) { return row + k; }, size, to);
    }
  });
  for (int i = 0; i < count && taps.step == 2; ++i) {
    const float* __restrict row = rows + i * stride - kBlock;
    for (int j = 0; j < kept; j += kLanes) {
      store(out + ptrdiff_t{i} * kept + j, every_other<0>(row + 2 * j), kept - j);
    }
  }
}

void filter(const float* in, const int* shape, const Taps* taps, float* out, float* scratch) {
  int kept[3];
  for (int a = 0; a < 3; ++a) kept[a] = (shape[a] + taps[a].step - 1) / taps[a].step;
  const ptrdiff_t area = ptrdiff_t{shape[1]} * shape[2];
  const ptrdiff_t stride = (shape[2] / kBlock + 4) * kBlock;
  float* rows = scratch + kBlock;
  for (int z = 0; z < kept[0]; ++z) {
    const float* plane = in + z * taps[0].step * area;
    if (taps[0].radius > 0) {
      filter_across(in, shape[0], area, taps[0], z, 1, scratch + kBlock * stride, 0);
      plane = scratch + kBlock * stride;
    }
    for (int y = 0; y < kept[1]; y += kBlock) {
      const int count = min(kBlock, kept[1] - y);
      filter_across(plane, shape[1], shape[2], taps[1], y, count, rows, stride);
      filter_along(rows, stride, count, shape[2], taps[2], out);
      out += ptrdiff_t{count} * kept[2];
    }
  }
}

double band_pass(float* __restrict fine, float* __restrict coarse, ptrdiff_t size) {
  float power = 0;
  int count = 0;
#pragma omp simd reduction(+ : power, count)
  for (ptrdiff_t i = 0; i < size; ++i) {
    const float band = fine[i] - coarse[i], square = band * band;
    fine[i] = band, coarse[i] = square;
    power += square == square ? square : 0, count += square == square;
  }
  return power / max(count, 1);
}

void normalise(float* __restrict band, const float* power, float floor, ptrdiff_t size) {
  for (ptrdiff_t i = 0; i < size; ++i) band[i] /= sqrtf(power[i] + floor);
}

void correlate(const float* a, const int* shape, const float* b, const int* shifts, float* out) {
  constexpr int kRows = 8;  // Row shifts in flight, enough to hide the latency of the sums.
  const ptrdiff_t row_stride = shape[2] + shifts[2] - 1;
  const ptrdiff_t plane_stride = row_stride * (shape[1] + shifts[1] - 1);
  for (int dz = 0; dz < shifts[0]; ++dz) {
    for (int dy = 0; dy < shifts[1]; dy += kRows) {
      ptrdiff_t rows[kRows];
      for (int k = 0; k < kRows; ++k) rows[k] = min(dy + k, shifts[1] - 1) * row_stride;
      for (int dx = 0; dx < shifts[2]; dx += kLanes) {
        Floats sums[kRows]{};
        const float* pixel = a;
        for (int z = 0; z < shape[0]; ++z) {
          for (int y = 0; y < shape[1]; ++y) {
            const float* from = b + (z + dz) * plane_stride + y * row_stride + dx;
            for (int x = 0; x < shape[2]; ++x, ++pixel) {
              for (int k = 0; k < kRows; ++k) sums[k] += *pixel * load(from + rows[k] + x);
            }
          }
        }
        for (int k = 0; k < kRows && dy + k < shifts[1]; ++k) {
          float* to = out + (ptrdiff_t{dz} * shifts[1] + dy + k) * shifts[2] + dx;
          store(to, load(to) + sums[k]);
        }
      }
    }
  }
}

}  // namespace
}  // namespace congeal::kernels
