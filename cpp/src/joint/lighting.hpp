#pragma once

#include "joint/shard.hpp"

namespace congeal {

/// Whether the aligned members' grey levels differ by nothing but a gain, an offset and noise.
/// Then grey levels are the most exact features; if not, changes of light would bias them. The
/// samples must be a small, whole lattice.
bool evenly_lit(const Shard& shard, const Samples& samples, Job& job);

}  // namespace congeal
