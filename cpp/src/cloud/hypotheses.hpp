// The search for the pose of one scan on another.
#pragma once

#include "cloud/verdict.hpp"
#include "congeal/register.hpp"

namespace congeal::points {

struct Hypothesis {
  Matrix pose;
  Evidence evidence;
  bool rivalled = false;  ///< Whether another pose scores about as well.
};

/// The best pose, refined as far as the verdict's level; none if nothing was proposed.
std::optional<Hypothesis> search_scans(const Pairing& pair, const RegisterOptions& options,
                                       Job& job, const Deadline& deadline);

/// Whether a quick search finds a clearly better pose.
bool is_beaten(const Pairing& pair, const Hypothesis& held, Job& job, const Deadline& deadline);

/// Up to `most` poses that are ok and lie on different parts of the target, best first.
std::vector<Hypothesis> search_instances(const Pairing& pair, int most,
                                         const RegisterOptions& options, Job& job,
                                         const Deadline& deadline);

}  // namespace congeal::points
