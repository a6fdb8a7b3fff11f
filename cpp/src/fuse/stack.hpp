#pragma once

#include <vector>

#include "core/parallel.hpp"
#include "fuse/maps.hpp"

namespace congeal {

/// One channel of some frames on one grid, packed and NaN where missing.
struct Stack {
  struct Layer {
    float* pixels;
    /// In proportion to the inverse of its noise's variance.
    float weight = 1;
    /// Its place among the caller's frames.
    std::size_t frame;
  };

  Shape shape;
  std::vector<Layer> layers;

  std::ptrdiff_t size() const { return volume(shape); }
};

/// A stack's layers at half the size within each plane, with the memory that holds them.
struct Halved : Stack {
  Halved(const Stack& stack, int times, Job& job);

 private:
  std::vector<Image> images_;
};

/// The weighted mean of a stack, and what its layers' differences say of the noise in that.
struct Merged {
  /// Each has one channel. The mean is NaN where the weight is 0.
  Image mean, weight;
  /// A few images with no signal. Under any linear filter, their squares add up to an unbiased
  /// estimate of the variance of the filtered mean.
  std::vector<Image> noise;

  const Shape& shape() const { return mean.lattice.shape; }
  /// The sum of the squares of the noise.
  Image energy() const;
  /// The variance of the mean: the energy, smoothed over about 8 pixels.
  Image variance() const;
};

/// Measures the noise only if asked.
Merged merge(const Stack& stack, bool with_noise, Job& job);

}  // namespace congeal
