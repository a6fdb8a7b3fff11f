#include "solve/refine.hpp"

#include "geometry/poses.hpp"

namespace congeal {

Matrix Limits::apply(const Matrix& wanted) const {
  const Matrix pose =
      locked.empty() ? wanted : without(wanted * anchor.inverse(), locked, dims) * anchor;
  if (std::isinf(shift) && std::isinf(radians) && std::isinf(scale)) return pose;
  return limit_pose(anchor * pose.inverse(), dims, shift, radians, scale).inverse() * anchor;
}

Refined refine(const Patches& patches, Refined state, const Table& table, const float* own,
               const Limits& limits, double tolerance) {
  constexpr int kMostSteps = 16;
  Buffer values(table.start(table.channels));
  for (int steps = 0; steps < kMostSteps; ++steps) {
    patches.sample(table.samples, state.pose, values.data());
    state.descent.aim(table, values.data(), table.family.deviation(state.pose));
    state.pose = limits.apply(state.pose * state.descent.move(table));
    if (state.descent.pull() < tolerance) break;
  }
  state.agreement = agreement(table, values.data(), own);
  return state;
}

}  // namespace congeal
