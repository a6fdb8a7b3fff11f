#pragma once

#include "congeal/funnel.hpp"
#include "joint/stage.hpp"

namespace congeal {

/// The model that a stage has settled on, before its last gauge is fixed. The step's `gauge` is
/// still that of the shard so far.
Funnel::Step record_step(const Stage& stage);

/// Fills in the rest of a funnel whose steps have been recorded.
void complete_funnel(const Shard& shard, const Frame& frame, const CongealOptions& options,
                     Funnel& funnel);

}  // namespace congeal
