#pragma once

#include "cloud/pairing.hpp"
#include "congeal/register.hpp"

namespace congeal::points {

/// Rough poses worth checking, the likeliest first, found on one level by the options' method.
/// With `instances` above 0, the target may hold so many copies of the source.
std::vector<Matrix> propose(const Pairing& pair, int level, int instances,
                            const RegisterOptions& options, Job& job, const Deadline& deadline);

}  // namespace congeal::points
