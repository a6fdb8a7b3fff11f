#include "congeal/network.hpp"

#include <algorithm>
#include <cmath>

#include "core/buffer.hpp"
#include "core/require.hpp"
#include "kernels/kernels.hpp"

namespace congeal {
namespace {

using kernels::Activations;

constexpr int kMostChannels = 1024, kMostStride = 64;

// Pixels with adjacent channels, inside a border of one pixel.
struct Bordered {
  Buffer buffer;
  Activations inside;

  Bordered(int rows, int cols, int channels) {
    const std::ptrdiff_t row = std::ptrdiff_t{cols + 2} * channels;
    buffer = Buffer(row * (rows + 2));
    inside = {buffer.data() + row + channels, rows, cols, row, channels};
  }
  float* at(int row, int col) const {
    return inside.data + row * inside.row_stride + col * inside.col_stride;
  }

  // Repeats the edge into the border, and returns the whole.
  Activations padded() const {
    for (int row = 0; row < inside.rows; ++row) {
      std::copy_n(at(row, 0), inside.col_stride, at(row, -1));
      std::copy_n(at(row, inside.cols - 1), inside.col_stride, at(row, inside.cols));
    }
    std::copy_n(at(0, -1), inside.row_stride, at(-1, -1));
    std::copy_n(at(inside.rows - 1, -1), inside.row_stride, at(inside.rows, -1));
    return {at(-1, -1), inside.rows + 2, inside.cols + 2, inside.row_stride, inside.col_stride};
  }
};

// Takes a layer's weights from `from` on, in PyTorch's order, and moves `from` past them.
Network::Layer read_layer(const int* row, const float*& from, const float* end) {
  const int inputs = row[1], outputs = row[2], kernel = row[3], stride = row[4];
  require(outputs > 0 && outputs <= kMostChannels && (kernel == 1 || kernel == 3) &&
              (stride == 1 || stride == 2),
          "a network's layer has an unknown size, kernel or stride");
  const int taps = kernel * kernel,
            padded = (outputs + kernels::kBlock - 1) / kernels::kBlock * kernels::kBlock;
  require(end - from >= (taps * inputs + 1) * outputs, "a network has too few weights");
  std::vector<float> weights((taps * inputs + 1) * padded);
  for (int o = 0; o < outputs; ++o) {
    for (int i = 0; i < inputs; ++i) {
      for (int tap = 0; tap < taps; ++tap) weights[(tap * inputs + i) * padded + o] = *from++;
    }
  }
  std::copy_n(from, outputs, weights.end() - padded);
  from += outputs;
  return {inputs, outputs, kernel, stride, padded, std::move(weights)};
}

}  // namespace

Network::Network(int side, const std::vector<int>& staging, const std::vector<int>& layers,
                 const std::vector<float>& weights)
    : side_(side) {
  constexpr std::size_t kColumns = 5;
  require(side > 0 && !layers.empty() && layers.size() % kColumns == 0,
          "a network needs a side and layers");
  require(std::all_of(weights.begin(), weights.end(), [](float w) { return std::isfinite(w); }),
          "a network's weights must be finite");
  for (const int model : staging) {
    require(model >= 0 && model <= int(Model::homography), "a network stages an unknown model");
    staging_.push_back(Model(model));
  }
  const float *from = weights.data(), *end = from + weights.size();
  for (const int* row = layers.data(); row < layers.data() + layers.size(); row += kColumns) {
    if (std::size_t(row[0]) == levels_.size()) levels_.emplace_back();
    require(row[0] >= 0 && std::size_t(row[0]) + 1 == levels_.size(),
            "a network's levels are out of order");
    std::vector<Layer>& level = levels_.back();
    require(row[1] == (level.empty() ? 1 : level.back().outputs), "a network's layers do not join");
    level.push_back(read_layer(row, from, end));
    require(stride(row[0]) <= kMostStride, "a network's stride is above ", kMostStride);
  }
  require(from == end, "a network has too many weights");
}

int Network::stride(int level) const {
  int stride = 1;
  for (const Layer& layer : levels_.at(level)) stride *= layer.stride;
  return stride;
}

void Network::features(int level, const float* image, int rows, int cols, float* out) const {
  require(rows > 0 && cols > 0, "the image has no pixels");
  Bordered map(rows, cols, 1);
  for (int row = 0; row < rows; ++row)
    std::copy_n(image + std::ptrdiff_t{row} * cols, cols, map.at(row, 0));
  for (const Layer& layer : levels_.at(level)) {
    rows = (rows + layer.stride - 1) / layer.stride,
    cols = (cols + layer.stride - 1) / layer.stride;
    Bordered next(rows, cols, layer.padded);
    const bool last = &layer == &levels_[level].back();
    kernels::get().convolve(
        {layer.weights.data(), layer.inputs, layer.padded, layer.kernel, layer.stride, !last},
        layer.kernel == 3 ? map.padded() : map.inside, next.inside);
    map = std::move(next);
  }
  for (int c = 0; c < channels(level); ++c) {
    for (int row = 0; row < rows; ++row) {
      for (int col = 0; col < cols; ++col) *out++ = map.at(row, col)[c];
    }
  }
}

}  // namespace congeal
