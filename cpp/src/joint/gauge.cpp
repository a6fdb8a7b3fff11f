#include "joint/gauge.hpp"

#include "geometry/poses.hpp"
#include "joint/inputs.hpp"

namespace congeal {

Matrix mean_pose(const Alignments& fit, const CongealOptions& options) {
  const Frame frame = template_frame(fit.grid, {});
  const Family family = family_of(fit.grid, options);
  PoseSum sum;
  for (std::size_t i = 0; i < fit.status.size(); ++i) {
    if (fit.status[i] == Status::ok)
      sum.add(frame.pose(fit.starts[i], fit.transforms[i]), family.dims());
  }
  return without(sum.centring(family), family.locked(), family.dims());
}

void reframe(const Matrix& gauge, Funnel& funnel) {
  for (Funnel::Step& step : funnel.steps) Matrix::Map(step.gauge.data()) *= gauge;
}

void reframe(const Matrix& gauge, CongealResult& result) {
  const Frame frame = template_frame(result.grid, {});
  for (std::size_t i = 0; i < result.status.size(); ++i) {
    if (result.scores[i] != 0)
      result.transforms[i] = frame.transform(frame.place(result.transforms[i]), gauge);
  }
  reframe(gauge, result.funnel);
}

}  // namespace congeal
