// Arithmetic on whole images of one channel.
#pragma once

#include "image/values.hpp"

namespace congeal {

/// The steps that halve an image within each plane.
constexpr Shape kInPlane{1, 2, 2};

/// One uninitialised channel.
inline Image blank(const Shape& shape) { return {{shape, Matrix::Identity()}, 1, false}; }

/// One channel, from an expression for its pixels.
template <class Values>
Image image_of(const Lattice& lattice, const Values& pixels) {
  Image image(lattice, 1, false);
  values(image) = pixels;
  return image;
}

/// Half the difference between each pixel's two neighbours along an axis. Edges are repeated.
Image slopes(const Image& image, int axis);

/// Adds to `image`, by interpolation, one that has only every `step`-th of its rows and columns.
void add_stretched(const Image& thinned, int step, Image& image);

/// Smoothed over about 16 pixels of each plane, and thinned by kWideStep.
constexpr int kWideStep = 8;
Image smooth_widely(const Image& image);

}  // namespace congeal
