// Passes over the caller's pixels, in whatever type and layout they come.
#pragma once

#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

template <class T>
bool is_finite(T value) {
  return value - value == 0;
}

/// Calls body(step), with the step a constant where it is a common one, so that loops vectorise.
template <class Body>
void with_step(ptrdiff_t step, Body body) {
  if (step == 1) return body(std::integral_constant<int, 1>{});
  if (step == 3) return body(std::integral_constant<int, 3>{});
  body(step);
}

/// Calls body(pixels, step, count, plane, row) for each row, or once for a packed source if `merge`.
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

bool convert(const Source& source, double offset, double scale, float* out) {
  int missing = 0;
  for_each_run(source, true, [&](const auto* pixels, auto step, ptrdiff_t count, int, int) {
    using Real = std::conditional_t<sizeof *pixels <= 2, float, double>;
    const Real shift = Real(offset), factor = Real(scale);
    float* __restrict to = out;
    int found = 0;
    for (ptrdiff_t i = 0; i < count; ++i) {
      const auto pixel = pixels[i * step];
      to[i] = float((Real(pixel) - shift) * factor + (pixel - pixel));  // inf - inf is NaN.
      found |= !is_finite(pixel);
    }
    missing |= found, out += count;
  });
  return missing;
}

void copy(const Source& source, void* out, const ptrdiff_t* strides) {
  for_each_run(source, false, [&](const auto* pixels, auto step, ptrdiff_t count, int z, int y) {
    using T = std::decay_t<decltype(*pixels)>;
    T* __restrict to = static_cast<T*>(out) + z * strides[0] + y * strides[1];
    const ptrdiff_t out_step = strides[2];
    if (out_step == 1) {
      for (ptrdiff_t i = 0; i < count; ++i) to[i] = pixels[i * step];
    } else {
      for (ptrdiff_t i = 0; i < count; ++i) to[i * out_step] = pixels[i * step];
    }
  });
}

void add_pixels(const Source& source, const Source& valid, double* sum, float* count) {
  const auto* marks = static_cast<const std::uint8_t*>(valid.data);
  const bool merge = !marks || (valid.strides[1] == valid.shape[2] && valid.shape[0] == 1);
  for_each_run(source, merge, [&](const auto* pixels, auto step, ptrdiff_t size, int z, int y) {
    double* __restrict sums = sum;
    float* __restrict counts = count;
    const auto add = [&](auto wanted) {
#pragma omp simd
      for (ptrdiff_t i = 0; i < size; ++i) {
        const auto pixel = pixels[i * step];
        const bool counted = wanted(i) & is_finite(pixel);
        sums[i] += double(counted ? pixel : 0), counts[i] += float(int(counted));
      }
    };
    if (marks) {
      const std::uint8_t* row = marks + z * valid.strides[0] + y * valid.strides[1];
      add([row](ptrdiff_t i) { return row[i] != 0; });
    } else {
      add([](ptrdiff_t) { return true; });
    }
    sum += size, count += size;
  });
}

}  // namespace
}  // namespace congeal::kernels
