#include "congeal/register.hpp"

#include "landmarks/landmarks.hpp"
#include "spatial/rows.hpp"

namespace congeal::points {

Registration register_points(const PointsView& source, const PointsView& target,
                             const RegisterOptions& options) {
  check_views(source, target);
  Job job(options.execution);
  return register_landmarks(source, target, options, job, Deadline(options.time_limit));
}

std::vector<Registration> find_instances(const PointsView& source, const PointsView& target,
                                         int most, const RegisterOptions& options) {
  check_views(source, target);
  Job job(options.execution);
  return find_landmark_instances(source, target, most, options, job, Deadline(options.time_limit));
}

}  // namespace congeal::points
