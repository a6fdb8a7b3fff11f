#include "landmarks/landmarks.hpp"

namespace congeal::points {

Registration register_landmarks(const PointsView&, const PointsView&, const RegisterOptions&, Job&,
                                const Deadline&) {
  return {};
}
std::vector<Registration> find_landmark_instances(const PointsView&, const PointsView&, int,
                                                  const RegisterOptions&, Job&, const Deadline&) {
  return {};
}
Status judge_landmarks(const PointsView&, const PointsView&, const Matrix&, Motion) {
  return Status::no_match;
}

}  // namespace congeal::points
