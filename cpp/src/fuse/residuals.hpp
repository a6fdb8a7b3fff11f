#pragma once

#include <cmath>

#include "fuse/stack.hpp"

namespace congeal {

/// How the layers of a stack differ from their mean, and how much of that is noise.
class Residuals {
 public:
  /// `roughness` is that of the stack at full size, which has `zoom` times as many rows.
  Residuals(const Stack& layers, const Image& roughness, int zoom, Job& job);
  /// At full size.
  Residuals(const Stack& layers, Job& job);

  const Stack& stack;
  const Merged merged;

  /// A layer's difference from the mean of the others, scaled to the noise of a layer of weight 1.
  /// NaN if it is missing or alone.
  float at(const Stack::Layer& layer, std::ptrdiff_t pixel) const {
    const float total = merged.weight.pixels[pixel];
    return (layer.pixels[pixel] - merged.mean.pixels[pixel]) *
           std::sqrt(layer.weight * total / (total - layer.weight));
  }
  /// What noise brings that to about once in 10,000 pixels. It is the same across kCell columns.
  float limit(int plane, int row, int col) const { return tail_ * rough(plane, row, col); }
  static constexpr int kCell = 16;

  /// For cells of kCell x kCell pixels, how much the residuals differ between pixels close by. An
  /// object in one layer hardly raises this, as it would their size.
  const Image& roughness() const { return roughness_; }

 private:
  float rough(int plane, int row, int col) const;
  Image measure_roughness(Job& job) const;
  float measure_tail() const;

  Image own_roughness_;
  const Image& roughness_;
  const int zoom_;
  const float tail_;
};

}  // namespace congeal
