#pragma once

#include <cstdint>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"

namespace congeal {

/// Writes the mean of images of one shape and type, packed, channels interleaved. It counts the
/// pixels that are finite and, unless `valid` is empty, nonzero in the image's u8 view there. The
/// mean is 0 where there are none.
void mean_image(const std::vector<ImageView>& images, const std::vector<ImageView>& valid,
                float* mean, const Execution& execution = {});
void mean_image(const std::vector<ImageView>& images, const std::vector<ImageView>& valid,
                double* mean, const Execution& execution = {});

/// For a mean that is taken a few images at a time, or with a factor for each: adds the images,
/// times any `gains`, to `sum`, and counts in `seen` the pixels that were added. With gains, the
/// images may differ in type.
void add_images(const std::vector<ImageView>& images, const std::vector<ImageView>& valid,
                const std::vector<double>& gains, double* sum, std::uint32_t* seen,
                const Execution& execution = {});

/// The mean magnitude of the voxels above the mean magnitude: of the body, however much air is in
/// view. Scans are brought to the median of this for their template, so that none outweighs.
double body_brightness(const ImageView& scan);

}  // namespace congeal
