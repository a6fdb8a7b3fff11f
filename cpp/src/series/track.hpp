#pragma once

#include "joint/shard.hpp"

namespace congeal::series {

/// How a frame stands to those before it.
enum class Tie {
  stray,    ///< It matches neither them nor the next, as a blank does not.
  follows,  ///< It matches them.
  begins,   ///< It does not, but the next matches it.
};

/// The part of the options' model that frames are tracked with. Steps with no prior would let a
/// thin stack slip through its planes.
Family rigid_family(const Grid& grid, const CongealOptions& options);

/// Gives each frame a rough pose, by fitting it to the last few that matched. Any other is put
/// where the last of those was.
std::vector<Tie> track(Shard& shard, const Frame& frame, const Family& rigid, Job& job);

}  // namespace congeal::series
