// Parts of an image that are not the scene, and that would outweigh it in a fit.
#pragma once

#include <optional>
#include <vector>

#include "image/image.hpp"

namespace congeal {

/// Whether the view's range is set by a few pixels far from the rest, which may then be spikes.
bool has_outliers(const ImageView& view, const std::vector<Tone>& unit_tones);

/// Replaces single pixels far above or below their noisy neighbours: hot and dead pixels, and
/// cosmic rays. The image is under its unit tones.
void remove_spikes(Image& image);

/// The box inside a constant border that most of the images share, if they are of one size.
std::optional<Box> inside_padding(const std::vector<ImageView>& images);

}  // namespace congeal
