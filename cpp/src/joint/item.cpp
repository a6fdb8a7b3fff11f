#include "joint/item.hpp"

#include <algorithm>
#include <cmath>

#include "geometry/poses.hpp"
#include "image/features.hpp"

namespace congeal {

using kernels::Density;

Recipe::Recipe(Features kind, Criterion criterion, bool two_level) : features(kind) {
  const bool binary = two_level && kind == Features::intensity;
  density = criterion == Criterion::variance ? Density::uniform
            : kind == Features::bins         ? Density::multinomial
            : binary                         ? Density::bernoulli
                                             : Density::student;
  loss.fit_tone = !binary && kind != Features::bins;
  loss.robust = density == Density::student;
  // Contrast serves where items differ in structure, which is shared far more widely than noise.
  loss.redundancy = kind == Features::contrast ? 14 : 2;
}

Matrix Limits::apply(const Matrix& pose) const {
  if (std::isinf(shift) && std::isinf(radians) && std::isinf(scale)) return pose;
  return limit_pose(anchor * pose.inverse(), dims, shift, radians, scale).inverse() * anchor;
}

Patches Item::extract(const Samples& samples, const Recipe& recipe) const {
  const int level = samples.level();
  const int reach = recipe.features == Features::contrast ? kContrastReach : 0;
  return {pyramid.lattice(level), samples, pose, reach, [&](const Box& box) {
            switch (recipe.features) {
              case Features::contrast:
                return local_contrast(pyramid.read(level, box, tones));
              case Features::bins:
                return soft_bins(pyramid.read(level, box));
              default:
                return pyramid.read(level, box, recipe.loss.fit_tone ? tones : std::vector<Tone>{});
            }
          }};
}

void Item::adopt_tones() {
  for (std::size_t c = 0; c < descent.matches().size(); ++c) {
    const Descent::Match& match = descent.matches()[c];
    if (tones[c].scale == 0) continue;
    tones[c].offset += match.offset / tones[c].scale;
    tones[c].scale /= std::clamp(match.gain, 0.5f, 2.0f);
  }
}

Refined refine(const Patches& patches, Refined state, const Table& table, const float* own,
               const Limits& limits, double tolerance) {
  constexpr int kMostSteps = 12;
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
