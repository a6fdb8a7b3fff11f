// Passes over the caller's pixels, in whatever type and layout they come.
#pragma once

#include <limits>

#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

template <class T>
bool is_finite(T value) {
  return value - value == 0;
}

/// The nearest value of type T.
template <class T>
T to_pixel(double value) {
  if constexpr (std::is_floating_point_v<T>) return T(value);
  constexpr T kLowest = std::numeric_limits<T>::min(), kHighest = std::numeric_limits<T>::max();
  return value >= double(kHighest) ? kHighest : T(max(floor(value + 0.5), double(kLowest)));
}

/// Calls body(step), with the step a constant where it is a common one, so that loops vectorise.
template <class Body>
void with_step(ptrdiff_t step, Body body) {
  if (step == 1) return body(std::integral_constant<int, 1>{});
  if (step == 3) return body(std::integral_constant<int, 3>{});
  if (step == 4) return body(std::integral_constant<int, 4>{});
  body(step);
}

/// Calls body(pixels, step, count, plane, row) for each row, or once for a packed source if
/// `merge`.
template <class Body>
void for_each_run(const Source& source, bool merge, Body body) {
  const int* shape = source.shape;
  const ptrdiff_t* strides = source.strides;
  merge = merge && strides[1] == shape[2] * strides[2] &&
          (shape[0] == 1 || strides[0] == shape[1] * strides[1]);
  const ptrdiff_t count = merge ? ptrdiff_t{shape[0]} * shape[1] * shape[2] : shape[2];
  with_pixel_type(source.type, [&](auto zero) {
    const auto* pixels = static_cast<const decltype(zero)*>(source.data);
    with_step(strides[2], [&](auto step) {
      for (int plane = 0; plane < (merge ? 1 : shape[0]); ++plane) {
        for (int row = 0; row < (merge ? 1 : shape[1]); ++row) {
          body(pixels + plane * strides[0] + row * strides[1], step, count, plane, row);
        }
      }
    });
  });
}

Range range(const Source& source) {
  Range found{HUGE_VAL, -HUGE_VAL};
  for_each_run(source, true, [&](const auto* pixels, auto step, ptrdiff_t count, int, int) {
    ptrdiff_t start = 0;
    while (start < count && !is_finite(pixels[start * step])) ++start;
    if (start == count) return;
    const auto any = pixels[start * step];
    auto low = any, high = any;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (ptrdiff_t i = start; i < count; ++i) {
      const auto value = is_finite(pixels[i * step]) ? pixels[i * step] : any;
      low = min(low, value), high = max(high, value);
    }
    found = {min(found.low, double(low)), max(found.high, double(high))};
  });
  return found;
}

/// The last vector overlaps the one before, since the rows of a tile are mostly remainder.
template <class T>
bool convert_adjacent(const T* pixels, ptrdiff_t count, float offset, float scale, float* out) {
  Floats poison{};
  for (ptrdiff_t next = 0; next < count; next += kLanes) {
    const ptrdiff_t i = min(next, count - kLanes);
    Floats value = to_floats<T>(load<Vector<T>>(pixels + i));
    if constexpr (std::is_floating_point_v<T>) poison += value - value, value += value - value;
    store(out + i, (value - offset) * scale);
  }
  return std::is_floating_point_v<T> && less_bits(poison, all<Floats>(1.0f)) != (1u << kLanes) - 1;
}

bool convert(const Source& source, double offset, double scale, float* out) {
  int missing = 0;
  for_each_run(source, true, [&](const auto* pixels, auto step, ptrdiff_t count, int, int) {
    int found = 0;
    const auto map = [&, to = out](auto shift, auto factor) {
#pragma omp simd reduction(| : found)
      for (ptrdiff_t i = 0; i < count; ++i) {
        const auto pixel = pixels[i * step];
        to[i] = float((pixel - shift) * factor + (pixel - pixel));  // inf - inf is NaN.
        found |= !is_finite(pixel);
      }
    };
    using T = std::decay_t<decltype(*pixels)>;
    if (!kFitsFloat<T> || !(scale > 1e-30 && scale < 1e30)) {
      map(offset, scale);
    } else if (step != 1 || count < kLanes) {
      map(float(offset), float(scale));
    } else if constexpr (kFitsFloat<T>) {
      found = convert_adjacent(pixels, count, float(offset), float(scale), out);
    }
    missing |= found, out += count;
  });
  return missing;
}

void copy(const Source& source, void* out, const ptrdiff_t* strides) {
  for_each_run(source, false, [&](const auto* pixels, auto step, ptrdiff_t count, int z, int y) {
    using T = std::decay_t<decltype(*pixels)>;
    T* __restrict to = static_cast<T*>(out) + z * strides[0] + y * strides[1];
    for (ptrdiff_t i = 0; i < count; ++i) to[i] = pixels[i * step];
  });
}

void interleave(const void* planes, PixelType type, int channels, ptrdiff_t size, void* out) {
  with_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    with_step(channels, [planes, size, out](auto count) {
      const T* __restrict from = static_cast<const T*>(planes);
      T* __restrict to = static_cast<T*>(out);
#pragma omp simd
      for (ptrdiff_t i = 0; i < size; ++i) {
        for (int c = 0; c < count; ++c) to[i * count + c] = from[c * size + i];
      }
    });
  });
}

template <class T>
const T* row_of(const Source& plane, int row) {
  return plane.data ? static_cast<const T*>(plane.data) + row * plane.strides[1] : nullptr;
}

template <class T>
void add_row(const T* pixels, ptrdiff_t stride, const std::uint8_t* marks, int count, double* sum,
             float* seen) {
  const auto add = [=](auto step, auto is_marked) {
#pragma omp simd
    for (ptrdiff_t i = 0; i < count; ++i) {
      const T pixel = pixels[i * step];
      const bool wanted = is_marked(i) & is_finite(pixel);
      sum[i] += wanted ? double(pixel) : 0, seen[i] += wanted ? 1.0f : 0;
    }
  };
  with_step(stride, [&](auto step) {
    marks ? add(step, [=](ptrdiff_t i) { return marks[i] != 0; })
          : add(step, [](ptrdiff_t) { return true; });
  });
}

/// Adds kStreams rows of at least a vector each. The last overlaps the one before, and adds only
/// its new lanes.
template <bool Marked, class T>
void add_rows(const T* const* pixels, const std::uint8_t* const* marks, int count, double* sum,
              float* seen) {
  constexpr ptrdiff_t kAhead = 1024;
  for (int x = 0; x < count; x += kLanes) {
    const int at = min(x, count - kLanes);
    Floats values{}, found{};
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kStreams; ++k) {
      prefetch(pixels[k] + at, kAhead);
      const Floats value = to_floats<T>(load<Vector<T>>(pixels[k] + at));
      Floats wanted = all<Floats>(1.0f);
      if constexpr (Marked)
        wanted = to_floats<std::uint8_t>(load<Vector<std::uint8_t>>(marks[k] + at));
      if constexpr (std::is_floating_point_v<T>) wanted += value - value;
      values = wanted > 0 ? values + value : values, found = wanted > 0 ? found + 1 : found;
    }
    const auto fresh = iota() >= float(x - at);
    float added[kLanes];
    store(added, fresh ? values : 0);
#pragma omp simd
    for (int i = 0; i < kLanes; ++i) sum[at + i] += added[i];
    store(seen + at, load(seen + at) + (fresh ? found : 0));
  }
}

void add_pixels(const Source* planes, const Source* masks, int count, double* sum, float* seen) {
  const int cols = planes[0].shape[2];
  const bool marked = masks[0].data;
  bool alike = count == int(kStreams) && cols >= kLanes;
  for (int k = 0; k < count; ++k) alike &= planes[k].strides[2] == 1 && !masks[k].data != marked;
  with_pixel_type(planes[0].type, [&](auto zero) {
    using T = decltype(zero);
    for (int row = 0; row < planes[0].shape[1]; ++row, sum += cols, seen += cols) {
      const T* pixels[kStreams];
      const std::uint8_t* marks[kStreams];
      for (int k = 0; k < count; ++k)
        pixels[k] = row_of<T>(planes[k], row), marks[k] = row_of<std::uint8_t>(masks[k], row);
      if constexpr (kFitsFloat<T>) {
        if (alike) {
          (marked ? add_rows<true, T> : add_rows<false, T>)(pixels, marks, cols, sum, seen);
          continue;
        }
      }
      for (int k = 0; k < count; ++k)
        add_row(pixels[k], planes[k].strides[2], marks[k], cols, sum, seen);
    }
  });
}

}  // namespace
}  // namespace congeal::kernels
