// Feature channels: what a pixel is, when grey levels will not do.
#pragma once

#include "image/image.hpp"

namespace congeal {

/// The mean of the channels.
Image mean_channel(Image colour);

/// How many pixels away an image's edge still changes its local contrast noticeably.
constexpr int kContrastReach = 8;

/// Detail divided by its local RMS, which cancels any smooth gain and offset.
/// Images whose pixels differ in size must be filtered alike: `stretch` is how many of this one's
/// make a standard pixel, along each axis.
Image local_contrast(const Image& image, const Point& stretch = Point::Ones());

/// For each channel, kBins channels that share each pixel between the two nearest of kBins grey
/// levels, evenly spaced over [0, 1].
constexpr int kBins = 8;
Image soft_bins(const Image& image);

/// Near 0 if the values, all in [0, 1], lie at its two ends; near 1 if they cluster inside.
double greyness(const Image& image);

}  // namespace congeal
