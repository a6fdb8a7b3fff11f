// The one resampler, for fitting and for output.
#pragma once

#include "kernels/nearest.hpp"
#include "kernels/tile.hpp"

namespace congeal::kernels {
namespace {

// Few enough that the rows of a rotated source stay in cache.
constexpr int kTileRows = 32;

/// Rows [top, bottom) and columns [left, right) of one plane of the target.
struct Area {
  int plane, top, bottom, left, right;
};

template <class T>
Target part_of(const Target& target, const Area& area, int channels = 1) {
  const ptrdiff_t at = area.plane * target.strides[0] + area.top * target.strides[1] + area.left;
  return {static_cast<T*>(target.data) + at * channels,
          target.valid ? target.valid + at : nullptr,
          {1, area.bottom - area.top, area.right - area.left},
          {0, target.strides[1]}};
}

template <class T, int Dims>
void fill_tiles(const Source& source, const Resampling& how, const Target& target,
                const Area& area) {
  for (int row = area.top; row < area.bottom; row += kTileRows) {
    for (int col = area.left; col < area.right; col += kStrip) {
      const int corner[] = {area.plane, row, col};
      const Area tile{area.plane, row, min(row + kTileRows, area.bottom), col,
                      min(col + kStrip, area.right)};
      const Target part = part_of<T>(target, tile, how.interleaved);
      how.order == 0 ? pick_nearest<T, Dims>(source, how, part, corner)
                     : Tile<T, Dims>(source, how, part, corner).fill();
    }
  }
}

bool is_shift(const double* matrix) {
  for (int i = 0; i < 16; ++i) {
    const bool is_offset = i % 4 == 3 && i < 12;
    if (is_offset ? !(fabs(matrix[i]) < 1e9) : matrix[i] != (i % 5 == 0)) return false;
  }
  return true;
}

/// Under a pure shift all pixels share their weights. Fills the part of a plane whose neighbours
/// all lie in the source, if that is worth it, and returns it.
template <class T, int Dims>
Area fill_shifted(const Source& source, const double* matrix, const Target& target, int plane) {
  using Strip = Sampler<T, Dims>;
  using Reals = typename Strip::Reals;
  constexpr int kWidth = Strip::kWidth;
  int low[3]{}, high[3]{1, 1, 1};
  Reals fractions[3]{};
  const T* from = static_cast<const T*>(source.data);
  for (int a = 3 - Dims; a < 3; ++a) {
    const double shift = matrix[4 * a + 3], whole = floor(shift);
    low[a] = int(max(-whole, a == 0 ? plane : 0.0));
    high[a] = int(min<double>(source.shape[a] - 1 - whole, a == 0 ? plane + 1 : target.shape[a]));
    const bool spans = high[a] - low[a] == target.shape[a];  // Then no rim is left to pay for.
    if (high[a] - low[a] < (a < 2 ? 1 : spans ? kLanes : 4 * kLanes)) return {plane, 0, 0, 0, 0};
    fractions[a] = all<Reals>(typename Strip::Real(shift - whole));
    from += (low[a] + ptrdiff_t(whole)) * source.strides[a];
  }
  const Area area{plane, low[1], high[1], low[2], high[2]};
  const auto channels = int(source.strides[2]);
  const Target to = part_of<T>(target, area, channels);
  const int length = to.shape[2] * channels;
  const ptrdiff_t plane_stride = source.strides[0], row_stride = source.strides[1];
  for (int y = 0; y < to.shape[1]; ++y, from += row_stride) {
    T* out = static_cast<T*>(to.data) + y * to.strides[1] * channels;
    for (int next = 0; next < length; next += kWidth) {
      const int x = min(next, length - kWidth);
      const Reals value = Strip::mix_rows(
          [&](int a) { return fractions[a]; },
          [&](int row) {
            const T* pixels = from + row / 2 * plane_stride + row % 2 * row_stride + x;
            return Pair<Reals>{Strip::to_reals(load<Vector<T, kWidth>>(pixels)),
                               Strip::to_reals(load<Vector<T, kWidth>>(pixels + channels))};
          });
      store(out + x, to_pixels<T, kWidth>(value));
    }
    if (to.valid) memset(to.valid + y * to.strides[1], 1, to.shape[2]);
  }
  return area;
}

template <class T, int Dims>
void resample_as(const Source& source, const Resampling& how, const Target& target) {
  const int rows = target.shape[1], cols = target.shape[2];
  for (int z = 0; z < target.shape[0]; ++z) {
    Area done{z, 0, 0, 0, 0};
    if (how.order == 1 && is_shift(how.source_from_target)) {
      Source from = source;
      Target to = target;
      for (int c = 0; c < how.channels; ++c) {
        from.data = static_cast<const T*>(source.data) + c * how.source_step;
        to.data = static_cast<T*>(target.data) + c * how.target_step;
        done = fill_shifted<T, Dims>(from, how.source_from_target, to, z);
      }
    }
    const Area around[] = {{z, 0, done.top, 0, cols},
                           {z, done.top, done.bottom, 0, done.left},
                           {z, done.top, done.bottom, done.right, cols},
                           {z, done.bottom, rows, 0, cols}};
    for (const Area& area : around) fill_tiles<T, Dims>(source, how, target, area);
  }
}

void resample(const Source& source, const Resampling& how, const Target& target) {
  const double* m = how.source_from_target;
  const bool flat =
      source.shape[0] == 1 && target.shape[0] == 1 && m[1] == 0 && m[2] == 0 && m[3] == 0;
  with_pixel_type(source.type, [&](auto zero) {
    using T = decltype(zero);
    flat ? resample_as<T, 2>(source, how, target) : resample_as<T, 3>(source, how, target);
  });
}

}  // namespace
}  // namespace congeal::kernels
