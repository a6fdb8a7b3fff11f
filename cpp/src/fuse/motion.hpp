#pragma once

#include "congeal/compound.hpp"
#include "core/parallel.hpp"
#include "sensor/spikes.hpp"

namespace congeal {

/// Finds how the frames have moved, and fills in the result's reference, transforms, statuses and
/// model. `frames` are the `views`, read. Each gets the simplest motion that fits as well as any.
void find_motion(const std::vector<ImageView>& views, const std::vector<Image>& frames,
                 const CompoundOptions& options, Job& job, CompoundResult& result);

/// Puts a frame on a grid of this shape; under a shift by whole pixels, with its values unchanged.
/// Its spikes, which interpolation would spread, each move to the nearest pixel.
void move_frame(Image& frame, std::vector<Spike>& spikes, const Transform& transform,
                const Shape& shape);

}  // namespace congeal
