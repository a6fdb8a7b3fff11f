// The canvas is painted in squares whose corners are the centres of four cells. Nearly all of them
// lie inside one image, and are painted in long runs.
#include "blend/paint.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace congeal::blending {
namespace {

template <class T>
using RealFor = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;

template <class T>
T to_pixel(RealFor<T> value) {
  constexpr T kLow = std::numeric_limits<T>::lowest(), kHigh = std::numeric_limits<T>::max();
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else if constexpr (sizeof(T) <= 2) {
    return T(std::clamp(int(value + (0.5f - kLow)), 0, kHigh - kLow) + kLow);
  } else {
    return value >= double(kHigh) ? kHigh : T(std::max(std::round(value), double(kLow)));
  }
}

// One row of squares. Square (y, x) has cell (y, x) at its top left.
template <class T>
class Band {
  using Real = RealFor<T>;

 public:
  Band(int row, const Cells& cells, int channels, const WarpOutput& output)
      : row_(row),
        side_(cells.side),
        channels_(channels),
        output_(output),
        top_(edge(row, 1)),
        bottom_(edge(row + 1, 1)),
        done_(cells.cols - 1) {}

  // Paints the squares that are this layer's alone, and notes those that it shares.
  void add(const Layer& layer) {
    const int y = row_ - layer.box.corner[1], cols = layer.box.shape[2];
    if (y < 0 || y + 1 >= layer.box.shape[1]) return;
    const float* weights = layer.mix.channel(channels_) + y * cols;
    const auto weighed = [&](int x) { return weights[x] + weights[x + cols] > 0; };
    const auto sole = [&](int x) {
      return weights[x] + weights[x + cols] == 2 && layer.is_whole(y * cols + x) &&
             layer.is_whole((y + 1) * cols + x);
    };
    for (int x = 0, end; x + 1 < cols; x = end) {
      end = x + 1;
      const int square = layer.box.corner[2] + x;
      if (sole(x) && sole(end)) {
        while (sole(end + 1)) ++end;
        paint_run(layer, square, end - x);
      } else if (weighed(x) || weighed(end)) {
        shares_.push_back({square, &layer});
      }
    }
  }

  void finish(T fill) {
    std::stable_sort(shares_.begin(), shares_.end(),
                     [](const Share& a, const Share& b) { return a.square < b.square; });
    const Share *share = shares_.data(), *const end = share + shares_.size();
    for (int square = 0; square < int(done_.size()); ++square) {
      if (done_[square]) continue;
      const int left = edge(square, 2), width = edge(square + 1, 2) - left;
      for (int y = top_; y < bottom_; ++y) {
        std::fill_n(out(y, left), width * channels_, fill);
        mark(y, left, width, false);
      }
      const Share* first = share;
      while (share < end && share->square == square) ++share;
      if (share > first) paint_shared(first, share);
    }
  }

 private:
  struct Share {
    int square;
    const Layer* layer;
  };

  // The first pixel of a square along an axis, within the canvas.
  int edge(int square, int axis) const {
    return std::clamp(square * side_ - side_ / 2, 0, output_.grid.shape[axis]);
  }
  // How far a pixel lies across its square, from 0 to 1.
  float across(int pixel, int square) const {
    return (pixel - square * side_ + 0.5f) / side_ + 0.5f;
  }

  std::ptrdiff_t on_canvas(int y, int x) const {
    return std::ptrdiff_t{y} * output_.grid.shape[2] + x;
  }
  T* out(int y, int x) const {
    return static_cast<T*>(output_.pixels) + on_canvas(y, x) * channels_;
  }
  void mark(int y, int x, int count, bool valid) const {
    if (output_.valid) std::fill_n(output_.valid + on_canvas(y, x), count, valid);
  }
  std::ptrdiff_t on_layer(const Layer& layer, int y, int x) const {
    const Box& box = layer.box;
    return std::ptrdiff_t{y - (box.corner[1] - 1) * side_} * box.shape[2] * side_ + x -
           (box.corner[2] - 1) * side_;
  }

  // Interpolates values of a layer's cells within a square.
  float between(const Layer& layer, const float* values, int square, float right,
                float down) const {
    const int cols = layer.box.shape[2];
    const float* v = values + (row_ - layer.box.corner[1]) * cols + square - layer.box.corner[2];
    const float top = v[0] + right * (v[1] - v[0]);
    return top + down * (v[cols] + right * (v[cols + 1] - v[cols]) - top);
  }

  void paint_run(const Layer& layer, int square, int count) {
    std::fill_n(done_.begin() + square, count, true);
    const int left = edge(square, 2), width = edge(square + count, 2) - left;
    if (width == 0) return;
    // The offsets along the top of the run and along its bottom, laid out as pixels are.
    const std::ptrdiff_t length = std::ptrdiff_t{width} * channels_;
    Buffer planes(2 * (length + width)), offsets(2 * length);
    const Point first(0, row_ - layer.box.corner[1],
                      (left + 0.5) / side_ + 0.5 - layer.box.corner[2]);
    sample_all(layer.mix, translation(first) * scaling(Point(1, 1, 1.0 / side_)), {1, 2, width},
               2 * width, planes.data());
    kernels::get().interleave(planes.data(), PixelType::f32, channels_, 2 * width, offsets.data());
    // Likewise their factors.
    std::vector<Real> scales(2 * length);
    for (int c = 0; c < channels_; ++c) {
      const Real scale = Real(1 / layer.gains[c]);
      for (std::ptrdiff_t i = c; i < 2 * length; i += channels_) scales[i] = scale;
    }
    for (int x = 0; x < width && !layer.lift.empty(); ++x) {
      const int own = (left + x + side_ / 2) / side_;
      for (const int down : {0, 1}) {
        const float lift =
            between(layer, layer.lift.data(), own, across(left + x, own), float(down));
        for (int c = 0; c < layer.lifted_channels; ++c)
          scales[down * length + x * channels_ + c] *= lift;
      }
    }
    const auto part_way = [length](const auto* ends, std::ptrdiff_t i, float down) {
      return ends[i] + down * (ends[length + i] - ends[i]);
    };
    const float* offset = offsets.data();
    const Real* scale = scales.data();
    for (int y = top_; y < bottom_; ++y) {
      const T* from = static_cast<const T*>(layer.pixels) + on_layer(layer, y, left) * channels_;
      T* to = out(y, left);
      const float down = across(y, row_);
      for (std::ptrdiff_t i = 0; i < length; ++i)
        to[i] = to_pixel<T>(from[i] * part_way(scale, i, down) + part_way(offset, i, down));
      mark(y, left, width, true);
    }
  }

  // Keeps a running mean, which is exact for a lone image and for images that agree.
  void paint_shared(const Share* first, const Share* last) {
    const int square = first->square, left = edge(square, 2), width = edge(square + 1, 2) - left;
    const int count = width * (bottom_ - top_);
    totals_.assign(count, 0), means_.assign(count * channels_, 0);
    for (const Share* share = first; share < last; ++share) {
      const Layer& layer = *share->layer;
      for (int y = top_, i = 0; y < bottom_; ++y) {
        const float down = across(y, row_);
        for (int x = left; x < left + width; ++x, ++i) {
          const std::ptrdiff_t at = on_layer(layer, y, x);
          if (!layer.valid[at]) continue;
          const float right = across(x, square);
          const auto mix = [&](int c) {
            return between(layer, layer.mix.channel(c), square, right, down);
          };
          const float lift =
              layer.lift.empty() ? 1 : between(layer, layer.lift.data(), square, right, down);
          const float weight = mix(channels_), part = weight / (totals_[i] += weight);
          for (int c = 0; c < channels_; ++c) {
            const T pixel = static_cast<const T*>(layer.pixels)[at * channels_ + c];
            Real& mean = means_[i * channels_ + c];
            const Real scale = Real(1 / layer.gains[c]) * (c < layer.lifted_channels ? lift : 1);
            mean += part * (pixel * scale + mix(c) - mean);
          }
        }
      }
    }
    for (int y = top_, i = 0; y < bottom_; ++y) {
      for (int x = left; x < left + width; ++x, ++i) {
        if (totals_[i] == 0) continue;
        for (int c = 0; c < channels_; ++c) out(y, x)[c] = to_pixel<T>(means_[i * channels_ + c]);
        mark(y, x, 1, true);
      }
    }
  }

  const int row_, side_, channels_;
  const WarpOutput& output_;
  const int top_, bottom_;
  std::vector<char> done_;
  std::vector<Share> shares_;
  std::vector<float> totals_;
  std::vector<Real> means_;
};

}  // namespace

void paint(const std::vector<Layer>& layers, const Cells& cells, PixelType type,
           const WarpOutput& output, double fill, Job& job) {
  job.parallel_for(cells.rows - 1, double(cells.side) * output.grid.shape[2], [&](auto row) {
    with_pixel_type(type, [&](auto zero) {
      using T = decltype(zero);
      Band<T> band(int(row), cells, layers[0].means.channels, output);
      for (const Layer& layer : layers) band.add(layer);
      band.finish(to_pixel<T>(RealFor<T>(fill)));
    });
  });
}

}  // namespace congeal::blending
