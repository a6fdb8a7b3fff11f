#include "solve/refine.hpp"

#include "geometry/poses.hpp"

namespace congeal {

Matrix Limits::apply(const Matrix& pose) const {
  if (locked.empty() && std::isinf(std::min({shift, radians, scale}))) return pose;
  const Matrix motion = without(anchor * pose.inverse(), locked, dims);
  return limit_pose(motion, dims, shift, radians, scale).inverse() * anchor;
}

namespace {

void step_on(const Patches& patches, Refined& state, const Table& table, const Limits& limits,
             double tolerance, float* values) {
  constexpr int kMostSteps = 16;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    patches.sample(table.samples, state.pose, values);
    state.descent.aim(table, values, table.family.deviation(state.pose));
    state.pose = limits.apply(state.pose * state.descent.move(table));
    if (state.descent.pull() < tolerance) break;
  }
}

}  // namespace

Refined refine(const Patches& patches, Refined state, const Table& table, const float* own,
               const Limits& limits, double tolerance) {
  Buffer values(table.start(table.channels));
  step_on(patches, state, table, limits, tolerance, values.data());
  state.agreement = agreement(table, values.data(), own);
  return state;
}

Refined approach(const Patches& patches, Refined state, const Table& table, const Limits& limits,
                 double tolerance) {
  step_on(patches, state, table, limits, tolerance, Buffer(table.start(table.channels)).data());
  return state;
}

}  // namespace congeal
