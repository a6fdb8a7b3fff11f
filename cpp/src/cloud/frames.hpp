#pragma once

#include "cloud/surface.hpp"
#include "core/deadline.hpp"

namespace congeal::points {

/// Up to `most` rigid poses, the best supported first, by geometric hashing with no descriptors. A
/// point and its normal make a frame, and its neighbours are hashed by their distance and angles
/// (Drost, Ulrich, Navab and Ilic 2010).
std::vector<Matrix> hash_frames(const Surface& source, const Surface& target, int dims, int most,
                                std::uint64_t seed, Job& job, const Deadline& deadline);

}  // namespace congeal::points
