// Registration of landmarks: sets in which the same points recur, such as atoms, beads or stars.
#pragma once

#include "congeal/register.hpp"
#include "core/deadline.hpp"
#include "core/parallel.hpp"
#include "geometry/matrix.hpp"

namespace congeal::points {

/// The views and options have been checked for what does not depend on the method.
Registration register_landmarks(const PointsView& source, const PointsView& target,
                                const RegisterOptions& options, Job& job, const Deadline& deadline);

std::vector<Registration> find_landmark_instances(const PointsView& source,
                                                  const PointsView& target, int most,
                                                  const RegisterOptions& options, Job& job,
                                                  const Deadline& deadline);

/// Whether more points coincide at `pose` than chance explains, and whether they fix the motion.
Status judge_landmarks(const PointsView& source, const PointsView& target, const Matrix& pose,
                       Motion motion);

/// Up to `most` distinct poses from geometric hashing, with no verdict: those that lay the most
/// points within `options.tolerance` of a point with their label. The motion is not a similarity.
std::vector<Matrix> hashed_poses(const PointsView& source, const PointsView& target, int most,
                                 const RegisterOptions& options, Job& job,
                                 const Deadline& deadline);

}  // namespace congeal::points
