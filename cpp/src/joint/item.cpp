#include "joint/item.hpp"

#include "image/features.hpp"
#include "image/filter.hpp"

namespace congeal {

using kernels::Density;

Recipe::Recipe(Features kind, Criterion criterion, bool two_level) : features(kind) {
  const bool binary = two_level && kind == Features::intensity;
  density = criterion == Criterion::variance ? Density::uniform
            : kind == Features::bins         ? Density::multinomial
            : binary                         ? Density::bernoulli
                                             : Density::student;
  loss.fit_tone = !binary && kind != Features::bins;
  if (density == Density::student) loss.tail = 10;  // 96% efficient if the noise is Gaussian.
  // Contrast serves where items differ in structure, which is shared far more widely than noise.
  loss.redundancy = kind == Features::contrast ? 14 : 2;
}

Patches Item::extract(const Samples& samples, const Recipe& recipe) const {
  // In pixels. Scans have detail right up to their voxel size, which linear interpolation keeps
  // more of at some shifts than at others.
  constexpr double kSoftening = 0.7;
  const int level = samples.level();
  const int reach = recipe.features == Features::contrast ? kContrastReach : 0;
  // A scan is filtered as it lies in the template, or a larger head would keep sharper edges.
  const Matrix seen = recipe.of_scans ? pose * samples.lattice().frame_from_index
                                      : samples.lattice().frame_from_index;
  const Lattice in_template{{}, seen.inverse() * pyramid.lattice(level).frame_from_index};
  const Point stretch = in_template.spacing().cwiseInverse().cwiseMax(0.5).cwiseMin(2);
  return {pyramid.lattice(level), samples, pose, reach, [&](const Box& box) {
            switch (recipe.features) {
              case Features::contrast:
                return local_contrast(pyramid.read(level, box, tones), stretch);
              case Features::bins:
                return soft_bins(pyramid.read(level, box));
              default:
                Image grey =
                    pyramid.read(level, box, recipe.loss.fit_tone ? tones : std::vector<Tone>{});
                return recipe.of_scans && level == 0 ? blur(grey, kSoftening * stretch)
                                                     : std::move(grey);
            }
          }};
}

}  // namespace congeal
