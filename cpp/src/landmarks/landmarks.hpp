// Registration of landmarks: sets in which the same points recur, such as atoms, beads or stars.
#pragma once

#include "congeal/register.hpp"
#include "core/deadline.hpp"
#include "core/parallel.hpp"
#include "geometry/matrix.hpp"

namespace congeal::points {

/// The views and options have been checked for what does not depend on the method. `effort` is the
/// share of the usual work after which the search gives up.
Registration register_landmarks(const PointsView& source, const PointsView& target,
                                const RegisterOptions& options, double effort, Job& job,
                                const Deadline& deadline);

std::vector<Registration> find_landmark_instances(const PointsView& source,
                                                  const PointsView& target, int most,
                                                  const RegisterOptions& options, Job& job,
                                                  const Deadline& deadline);

/// Whether more points coincide at `pose` than chance explains, and whether they fix the motion.
Status judge_landmarks(const PointsView& source, const PointsView& target, const Matrix& pose,
                       Model model);

}  // namespace congeal::points
