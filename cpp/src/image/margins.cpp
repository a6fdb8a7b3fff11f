#include "image/margins.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

// The index that `i` reflects to, about the outer edges of [0, size).
int reflect(int i, int size) {
  const int folded = (i < 0 ? -1 - i : i) % (2 * size);
  return folded < size ? folded : 2 * size - 1 - folded;
}

// Fills each gap of a line from the runs on either side. Returns false if the line is all gap.
bool fill_line(float* line, std::ptrdiff_t stride, int size) {
  const auto skip = [&](int i, bool missing) {
    while (i < size && std::isnan(line[i * stride]) == missing) ++i;
    return i;
  };
  for (int gap = skip(0, false), end, next; gap < size; gap = next) {
    end = skip(gap, true), next = skip(end, false);
    if (end - gap == size) return false;
    for (int i = gap; i < end; ++i) {
      const bool from_left = end == size || (gap > 0 && i - gap < end - i);
      const int from = from_left ? reflect(i, gap) : end + reflect(i - end, next - end);
      line[i * stride] = line[from * stride];
    }
  }
  return true;
}

}  // namespace

void fill_missing(float* pixels, const Shape& shape) {
  std::ptrdiff_t stride = 1;
  for (int axis = 2; axis >= 0; stride *= shape[axis--]) {
    bool filled = true;
    for (float* part = pixels; part < pixels + volume(shape); part += stride * shape[axis]) {
      for (std::ptrdiff_t i = 0; i < stride; ++i)
        filled &= fill_line(part + i, stride, shape[axis]);
    }
    if (filled) return;
  }
  std::fill_n(pixels, volume(shape), 0.0f);
}

Padded::Padded(const Shape& shape, int margin)
    : shape_(shape),
      margin_(margin),
      // An odd number of cache lines, so that a block's rows do not evict one another.
      row_stride_(((shape[2] + 2 * margin + kernels::kBlock - 1) / kernels::kBlock | 1) *
                  kernels::kBlock),
      pixels_(size()) {}

Padded::Padded(const float* pixels, const Shape& shape, int margin, float scale)
    : Padded(shape, margin) {
  for (int z = 0; z < shape[0]; ++z) {
    for (int y = 0; y < shape[1]; ++y, pixels += shape[2]) {
      std::transform(pixels, pixels + shape[2], data() + index(z, y, 0),
                     [scale](float value) { return value * scale; });
    }
  }
  mirror();
}

void Padded::mirror() {
  const auto [planes, rows, cols] = shape_;
  std::vector<std::pair<int, int>> sources;
  for (int x = -margin_; x < row_stride_ - margin_; x = x == -1 ? cols : x + 1) {
    sources.emplace_back(x, reflect(x, cols));
  }
  for (int z = 0; z < planes; ++z) {
    for (int y = 0; y < rows; ++y) {
      float* row = data() + index(z, y, 0);
      for (const auto& [to, from] : sources) row[to] = row[from];
    }
    for (int y = -margin_; y < rows + margin_; y = y == -1 ? rows : y + 1) {
      std::copy_n(data() + index(z, reflect(y, rows), -margin_), row_stride_,
                  data() + index(z, y, -margin_));
    }
  }
}

}  // namespace congeal
