#include "joint/item.hpp"

#include <algorithm>

#include "image/features.hpp"
#include "image/filter.hpp"
#include "kernels/feature_kernels.hpp"

namespace congeal {

using kernels::Density;

Recipe::Recipe(Features kind, Criterion criterion, bool two_level) : features(kind) {
  const bool binary = two_level && kind == Features::intensity;
  const bool shares = kind == Features::bins || is_of_edges(kind);
  density = criterion == Criterion::variance ? Density::uniform
            : shares                         ? Density::multinomial
            : binary                         ? Density::bernoulli
                                             : Density::student;
  loss.fit_tone = !binary && !shares && kind != Features::given;
  if (density == Density::student) loss.tail = 10;  // 96% efficient if the noise is Gaussian.
  // The others serve where items differ in structure, which is shared far more widely than noise.
  loss.redundancy = kind == Features::intensity || kind == Features::bins ? 2 : 14;
}

int feature_channels(Features features, int channels, int dims, std::size_t centres) {
  const int directions = dims == 2 ? 8 : 6;
  const std::size_t length = directions << dims, clusters = centres / length;
  const bool whole = centres % length == 0 && clusters <= kernels::Clusters::kMost;
  return features == Features::bins          ? channels * kBins
         : features == Features::orientation ? directions
         : features == Features::sift        ? whole * int(clusters)
                                             : channels;
}

Item::Item(ImageView view, ImageView mask, const Matrix& start, const std::optional<Box>& inside,
           const std::vector<Tone>& common, const Frame& frame)
    : placement(start) {
  if (inside) view = crop(view, *inside), mask = crop(mask, *inside);
  const std::vector<Tone> own = unit_tones(view, mask);
  usable = member = std::any_of(own.begin(), own.end(), [](Tone tone) { return tone.scale > 0; });
  if (!usable) return;
  pyramid = Pyramid(view, mask, placement * translation(to_point(inside.value_or(Box{}).corner)),
                    common.empty() ? own : common, frame.pixel(0), frame.levels());
  tones = standard_tones(pyramid.read(frame.levels() - 1));
}

void Item::restart(const Matrix& gauge) {
  const Matrix move = (pose * gauge).inverse();
  placement = move * placement;
  pyramid.move(move);
  pose.setIdentity();
}

Image Item::edge_features(const Lattice& box, int level, const Recipe& recipe) const {
  constexpr int kRoomToMove = 1;  // Beyond that, samples go missing, and the rest are enough.
  const int margin = kGradientReach + kRoomToMove;
  Box wide{{}, box.shape};
  for (int a = box.shape[0] > 1 ? 0 : 1; a < 3; ++a) {
    wide.corner[a] = -margin, wide.shape[a] += 2 * margin;
  }
  const Lattice seen{wide.shape, pose * box.crop(wide).frame_from_index};
  const Image source = pyramid.read(level, pyramid.lattice(level).cover(seen, 1));
  Image upright(seen, source.channels, false);
  const Matrix map = source.lattice.frame_from_index.inverse() * seen.frame_from_index;
  sample_all(source, map, seen.shape, seen.size(), upright.channel(0));
  upright.has_missing = std::any_of(upright.channel(0), upright.channel(upright.channels),
                                    [](float v) { return std::isnan(v); });
  if (recipe.features == Features::orientation) return orientations(upright);
  Image descriptors = dense_descriptors(upright);
  return recipe.codebook ? recipe.codebook->posteriors(descriptors) : std::move(descriptors);
}

Patches Item::extract(const Samples& samples, const Recipe& recipe) const {
  // In pixels. Scans have detail right up to their voxel size, which linear interpolation keeps
  // more of at some shifts than at others.
  constexpr double kSoftening = 0.7;
  const int level = samples.level();
  if (is_of_edges(recipe.features)) {
    std::vector<Image> parts;
    for (Lattice box : samples.boxes()) {
      box.shape[2] = std::min(box.shape[2], samples.lattice().shape[2]);  // Less its padding.
      parts.push_back(edge_features(box, level, recipe));
    }
    return Patches(std::move(parts));
  }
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
