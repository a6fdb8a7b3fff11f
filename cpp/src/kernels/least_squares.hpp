// The pieces of a Gauss-Newton step: the Jacobian's columns, their Gram matrix, and the residual's
// projection on them.
#pragma once

#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

void steepest_descent(const float* values, const int* shape, int first, int last,
                      const float* generators, const Columns& to, float* energy, float* weight) {
  const Columns columns = to;
  const int width = shape[2], strides[] = {shape[1] * width, width};
  for (int row = first; row < last; ++row) {
    const int index[] = {row / shape[1], row % shape[1]};
    int back[2], ahead[2];
    float scale[2];
    for (int a = 0; a < 2; ++a) {
      const int before = index[a] > 0, after = index[a] < shape[a] - 1;
      back[a] = before * strides[a], ahead[a] = after * strides[a];
      scale[a] = before && after ? 0.5f : shape[a] <= kThinAxis ? 1.0f : NAN;
    }
    for (int col = 0; col < width; col += kLanes) {
      const ptrdiff_t i = ptrdiff_t{row} * width + col;
      const float* v = values + i;
      const Floats x = iota() + float(col);
      const Floats dx = 0.5f * (load(v + 1) - load(v - 1));
      const Floats dy = scale[1] * (load(v + ahead[1]) - load(v - back[1]));
      const Floats dz = scale[0] * (load(v + ahead[0]) - load(v - back[0]));
      const Floats squared = x * (float(width - 1) - x) > 0 ? dx * dx + dy * dy + dz * dz : NAN;
      const auto known = squared + load(v) == squared + load(v);
      const auto put = [&](float* out, Floats value) { store(out + i, known ? value : 0); };

      // The flow of generator G at p is (G p)[:3] - (G p)[3] p.
      const Floats gradient[] = {dz, dy, dx,
                                 -(dz * float(index[0]) + dy * float(index[1]) + dx * x)};
      const float* g = generators;
      float* column = columns.data;
      for (int k = 0; k < columns.count - 2; ++k, column += columns.stride) {
        Floats sum{};
        for (int a = 0; a < 4; ++a, g += 4) {
          sum += gradient[a] * (g[2] * x + (g[0] * index[0] + g[1] * index[1] + g[3]));
        }
        put(column, sum);
      }
      put(column, load(v));
      put(column + columns.stride, all<Floats>(1.0f));
      put(energy, squared);
      put(weight, load(weight + i));
    }
  }
}

/// out[k] = the sum over samples of factor(i) * column k, for the first Count columns.
template <int Count, class Factor>
void dot_columns(const Columns columns, int size, Factor factor, double* out) {
  Floats sums[Count + 1]{};
  for (int i = 0; i < size; i += kLanes) {
    const Floats f = factor(i);
    for (int k = 0; k < Count; ++k) sums[k] += f * load(columns.data + k * columns.stride + i);
  }
  for (int k = 0; k < Count; ++k) out[k] = sum_lanes(sums[k]);
}

void gram(const Columns& columns, const float* weight, int size, double* out) {
  const int n = columns.count;
  for (int j = 0; j < n; ++j) {
    const float* column = columns.data + j * columns.stride;
    const auto weighted = [=](int i) { return load(weight + i) * load(column + i); };
    with_constant<kMostColumns>(
        j + 1, [&](auto count) { dot_columns<count()>(columns, size, weighted, out + j * n); });
    for (int k = 0; k < j; ++k) out[k * n + j] = out[j * n + k];
  }
}

// The last column, of ones, is not read: memory is what limits this.
void project(const Residual& residual, const Columns& columns, int size, double* out) {
  with_constant<kMostColumns - 1>(columns.count - 1, [&](auto count) {
    const Residual at = residual;
    Floats offset{}, information{}, misfit{};
    const auto influence = [&](int i) {
      const Floats raw = load(at.samples + i) - at.gain * load(at.mean + i) - at.offset;
      const Floats r = raw == raw ? raw : 0, weight = raw == raw ? load(at.weight + i) : 0;
      const Floats squared = weight * r * r, u = weight / (1 + at.softness * squared);
      offset += u * r;
      information += u * load(at.energy + i);
      misfit += u * load(at.energy + i) * squared;
      return u * r;
    };
    dot_columns<count()>(columns, size, influence, out);
    out += count();
    const Floats sums[] = {offset, information, misfit};
    for (const Floats& sum : sums) *out++ = sum_lanes(sum);
  });
}

}  // namespace
}  // namespace congeal::kernels
