#pragma once

#include <vector>

#include "congeal/transform.hpp"

namespace congeal {

/// A cascaded Lucas-Kanade network (Chang, Chou and Chang, "CLKN", CVPR 2017): for each level, from
/// coarse to fine, a chain of convolutions that turns a grey image into features.
class Network {
 public:
  struct Layer {
    int inputs, outputs, kernel, stride;
    /// [row][col][input][output], then the biases, with zeros to fill the outputs up to `padded`.
    int padded;
    std::vector<float> weights;
  };

  /// From the arrays of a weights file (docs/training.md), each flattened. Throws
  /// std::invalid_argument if they do not fit together.
  Network(int side, const std::vector<int>& staging, const std::vector<int>& layers,
          const std::vector<float>& weights);

  /// The trained network that is compiled into the library.
  static const Network& shipped();

  /// The side, in pixels, to which a template is reduced for the network.
  int side() const { return side_; }
  /// The models to fit in turn at the coarsest level.
  const std::vector<Model>& staging() const { return staging_; }
  const std::vector<std::vector<Layer>>& levels() const { return levels_; }

  /// A level's features are at every stride(level)-th pixel, from the first.
  int stride(int level) const;
  int channels(int level) const { return levels_.at(level).back().outputs; }
  /// Writes a level's features of a packed image of mean 0 and variance 1, a channel after another.
  void features(int level, const float* image, int rows, int cols, float* out) const;

 private:
  int side_;
  std::vector<Model> staging_;
  std::vector<std::vector<Layer>> levels_;
};

}  // namespace congeal
