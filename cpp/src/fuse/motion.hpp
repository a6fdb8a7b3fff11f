#pragma once

#include "congeal/compound.hpp"
#include "core/parallel.hpp"
#include "image/image.hpp"

namespace congeal {

/// Finds how the frames have moved, and fills in the result's reference, transforms, statuses and
/// model. `frames` are the `views`, read. Each gets the simplest motion that fits as well as any.
void find_motion(const std::vector<ImageView>& views, const std::vector<Image>& frames,
                 const CompoundOptions& options, Job& job, CompoundResult& result);

}  // namespace congeal
