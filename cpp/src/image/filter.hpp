// Smoothing and pyramids. Missing pixels are left out of every average, and a result is missing
// only where they carry most of its weight.
#pragma once

#include "image/image.hpp"

namespace congeal {

/// A Gaussian blur of `sigma` pixels on each axis, up to about 5.
Image blur(const Image& image, const Point& sigma);
inline Image blur(const Image& image, double sigma) { return blur(image, Point::Constant(sigma)); }

/// The mean over a box that reaches `radius` pixels, up to 12, along each axis.
Image box_mean(const Image& image, int radius);

/// The coefficients of the spline through the pixels, for `sample_spline`. None may be missing.
Image spline_coefficients(const Image& image);

/// The image on `image.lattice.thin(steps)`, smoothed along the axes that are halved.
Image halve(const Image& image, const Shape& steps);

/// The image on `image.lattice.reduce(pixel)`.
Image reduce(const Image& image, double pixel);

}  // namespace congeal
