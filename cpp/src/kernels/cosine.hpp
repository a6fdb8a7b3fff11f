// The orthonormal discrete cosine transform (type II), of tiles and across them.
#pragma once

#include "kernels/fusion_kernels.hpp"
#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

/// The basis function of frequency k, at sample i of n, for n of 1, 2, 4 or 8.
constexpr float cosine(int n, int k, int i) {
  constexpr double kQuarter[] = {1,
                                 0.98078528040323,
                                 0.92387953251129,
                                 0.83146961230255,
                                 0.70710678118655,
                                 0.55557023301960,
                                 0.38268343236509,
                                 0.19509032201613,
                                 0};  // Of multiples of pi / 16.
  const int turn = (2 * i + 1) * k * (8 / n) % 32, half = turn > 16 ? 32 - turn : turn;
  double value = half > 8 ? -kQuarter[16 - half] : kQuarter[half];
  for (int m = k ? 2 : 1; m < n; m *= 2) value *= kQuarter[4];
  return float(value);
}

template <int N>
struct Basis {
  alignas(64) float by_frequency[N][N]{}, by_sample[N][N]{};
  constexpr Basis() {
    for (int k = 0; k < N; ++k) {
      for (int i = 0; i < N; ++i) by_frequency[k][i] = by_sample[i][k] = cosine(N, k, i);
    }
  }
};
template <int N>
constexpr Basis<N> kBasis;

/// Even frequencies see only the sums of mirrored samples, and odd ones only their differences.
template <int N, bool Inverse, class V>
inline void transform(V (&x)[N]) {
  if constexpr (N > 1) {
    V halves[2][N / 2]{};
    for (int i = 0; i < N / 2; ++i) {
      if constexpr (Inverse) {
        for (int k = 0; k < N; ++k) halves[k % 2][i] += kBasis<N>.by_frequency[k][i] * x[k];
      } else {
        halves[0][i] = x[i] + x[N - 1 - i], halves[1][i] = x[i] - x[N - 1 - i];
      }
    }
    for (int k = 0; k < N; ++k) {
      if constexpr (Inverse) {
        x[k] =
            k < N / 2 ? halves[0][k] + halves[1][k] : halves[0][N - 1 - k] - halves[1][N - 1 - k];
      } else {
        x[k] = kBasis<N>.by_frequency[k][0] * halves[k % 2][0];
        for (int i = 1; i < N / 2; ++i) x[k] += kBasis<N>.by_frequency[k][i] * halves[k % 2][i];
      }
    }
  }
}

/// Transforms across N arrays of `size` floats that follow one another.
template <int N, bool Inverse>
void transform_across(float* arrays, int size) {
  for (int at = 0; at < size && N > 1; at += kLanes) {
    Floats x[N];
    for (int k = 0; k < N; ++k) x[k] = load(arrays + k * size + at);
    transform<N, Inverse>(x);
    for (int k = 0; k < N; ++k) store(arrays + k * size + at, x[k]);
  }
}

constexpr int kPartLanes = kLanes < kSide ? kLanes : kSide;
/// A tile's row, or as much of it as fits a register.
using Part = Vector<float, kPartLanes>;

/// Transforms a tile, and calls emit(row, first column, values) with the outcome. Rows are
/// transformed as sums of basis vectors, which needs no transposition.
template <bool Inverse, class Emit>
inline void transform_tile(const float* tile, ptrdiff_t stride, Emit emit) {
  const auto& basis = Inverse ? kBasis<kSide>.by_frequency : kBasis<kSide>.by_sample;
  for (int col = 0; col < kSide; col += kPartLanes) {
    Part rows[kSide];
    for (int y = 0; y < kSide; ++y) {
      const float* row = tile + y * stride;
      rows[y] = row[0] * load<Part>(&basis[0][col]);
      for (int x = 1; x < kSide; ++x) rows[y] += row[x] * load<Part>(&basis[x][col]);
    }
    transform<kSide, Inverse>(rows);
    for (int y = 0; y < kSide; ++y) emit(y, col, rows[y]);
  }
}

}  // namespace
}  // namespace congeal::kernels
