// Where one tile of the target lies in the source. It has its own origin there, which keeps
// positions small enough for floats.
#pragma once

#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

/// The widest tile.
constexpr int kStrip = 256;

/// The source, seen from that origin. Pixels from `first` (<= 0) to `last` exist, and positions
/// start at 0.
struct Surroundings {
  int first[3], last[3], strides[3];

  int length(int axis) const { return last[axis] - first[axis] + 1; }
};

template <class Real, int Dims>
struct Chart {
  /// From the tile's (row, col, 1) to homogeneous positions.
  Real map[4][3]{};
  bool projective;
  /// In the source's elements: the origin, and the way from a read to one that will come soon.
  ptrdiff_t origin = 0, ahead = 0;
  Surroundings source{};

  /// For a tile whose first pixel is `corner` of the whole target.
  Chart(const Source& image, const double* source_from_target, const int* corner, int rows,
        int cols) {
    constexpr int kRowsAhead = 5;  // The processor cannot foresee slanted reads.
    double exact[4][3];
    for (int a = 0; a < 4; ++a) {
      const double* m = source_from_target + 4 * a;
      exact[a][0] = m[1], exact[a][1] = m[2];
      exact[a][2] = m[0] * corner[0] + m[1] * corner[1] + m[2] * corner[2] + m[3];
    }
    const auto at_corner = [&](int a, int i) {
      return exact[a][0] * (i / 2 * (rows - 1)) + exact[a][1] * (i % 2 * cols) + exact[a][2];
    };
    bool meets_horizon = false;
    for (int i = 0; i < 4; ++i) meets_horizon |= !(at_corner(3, i) * exact[3][2] > 0);
    projective = exact[3][0] != 0 || exact[3][1] != 0 || meets_horizon;

    const double unit = meets_horizon ? 1 : 1 / exact[3][2];
    for (int a = 3 - Dims; a < 3; ++a) {
      double low = image.shape[a] - 2;
      for (int i = 0; i < 4; ++i)
        low = min(low, projective ? at_corner(a, i) / at_corner(3, i) : at_corner(a, i) * unit);
      const int start = meets_horizon ? 0 : int(max(low, 0.0));
      origin += start * image.strides[a];
      source.first[a] = -start, source.last[a] = image.shape[a] - 1 - start;
      source.strides[a] = int(image.strides[a]);
      for (int j = 0; j < 3; ++j) map[a][j] = Real((exact[a][j] - start * exact[3][j]) * unit);
      ahead += ptrdiff_t(clamp(kRowsAhead * double(map[a][0]), -1e3, 1e3)) * image.strides[a];
    }
    for (int j = 0; j < 3; ++j) map[3][j] = Real(exact[3][j] * unit);
  }

  /// The positions along an axis of some pixels of a row, brought within the source. `outside` is
  /// raised to the distance that this takes.
  template <bool Projective, class Reals>
  Reals locate(int axis, int row, Reals cols, Reals& outside) const {
    const auto coordinate = [&](int a) {
      return map[a][1] * cols + (map[a][0] * Real(row) + map[a][2]);
    };
    const Reals free = Projective ? coordinate(axis) / coordinate(3) : coordinate(axis);
    const Reals position = clamp(free, Reals{}, all<Reals>(Real(source.last[axis])));
    outside = max(outside, max(free - position, position - free));
    return position;
  }
};

}  // namespace
}  // namespace congeal::kernels
