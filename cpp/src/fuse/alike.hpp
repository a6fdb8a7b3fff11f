#pragma once

#include "fuse/stack.hpp"

namespace congeal {

/// Moves each pixel of `mean` to that of `guide`, an estimate of the clean image, and from there
/// most of the way to the mean of the pixels nearby whose value and slopes are like its own.
/// `variance` is that of the noise in `mean`, and `sigma` a typical standard deviation.
void average_alike(Image& mean, const Image& guide, const Image& variance, float sigma,
                   bool across_planes, Job& job);

}  // namespace congeal
