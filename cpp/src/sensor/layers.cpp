#include "sensor/layers.hpp"

#include <algorithm>
#include <cmath>

#include "image/values.hpp"
#include "sensor/detail.hpp"
#include "/tmp/sensor/tune.hpp"

namespace congeal {
namespace {

// How far the coarsest scale is searched, and the others, in their pixels.
constexpr int kWideReach = 23, kNarrowReach = 7;
// The best of some thousand shifts reaches a significance of about 4 by chance.
TUNE(kMoves, 4.8); TUNE(kAlike, 3); TUNE(kFixed, 4);
// In a scale's pixels: a fixed layer biases no motion above the first, and a fit may err by the
// second.
TUNE(kFar, 2.5); TUNE(kSlack, 0.2);
// A fixed layer matters if it has this share of the scene's energy, and would hold a fit back by
// this many of its scale's pixels.
TUNE(kLeastShare, 0.15); TUNE(kLeastBias, 0.12);
// A richer model than a shift must find this much more energy.
TUNE(kRicher, 1.05);
// A moving layer that fills less of the view than this may be an object.
TUNE(kLeastExtent, 0.35);
// At each halving, the fixed energy of a pixel falls to a quarter if it is the sensor's noise, and
// stays about the same if a lens has formed it.
TUNE(kWhite, 0.4);

struct Match {
  Matrix pose = Matrix::Identity();
  Layer layer;
};

Match settle(const Details& pair, const Matrix& start, Model model) {
  const auto fitted = [&](const Matrix& from, Model with) {
    const Matrix pose = pair.fit(from, with);
    return Match{pose, pair.moving(pose)};
  };
  const Match plain = fitted(start, Model::translation);
  if (model == Model::translation) return plain;
  const Match rich = fitted(plain.pose, model);
  return rich.layer.energy > kRicher * plain.layer.energy ? rich : plain;
}

// Whether all that is fixed, blemishes apart, varies from pixel to pixel as noise does.
bool only_noise_is_fixed(const Film& film, std::size_t from, std::size_t to, const Matrix& pose) {
  double allowed = 0;
  for (std::size_t level = 0; level < film.clean().size(); ++level, allowed *= kWhite) {
    const Details pair = Details{film.clean()[level][from], film.clean()[level][to]};
    const Layer fixed = pair.fixed(pose);
    const auto size = double(pair.first.size());
    if (level == 0) allowed = std::max(fixed.energy, 0.0) / size;
    if (level > 0 && fixed.significance > kFixed &&
        fixed.energy > allowed * size + kLeastShare * pair.moving(pose).energy)
      return false;
  }
  return film.clean().size() > 1;
}

}  // namespace

bool alike_at_rest(const Film& film, std::size_t from, std::size_t to) {
  for (std::size_t level = 0; level < film.raw().size(); ++level) {
    if (Details{film.raw()[level][from], film.raw()[level][to]}.likeness() > kAlike) return true;
  }
  return false;
}

Layers separate(const Film& film, const Film::Scales& cleared, std::size_t from, std::size_t to, Model model) {
  Layers found;
  Matrix pose = Matrix::Identity();
  double extent = 0;
  const std::size_t levels = film.raw().size();
  for (std::size_t level = levels; level-- > 0;) {
    const auto [first, second] = favour_change({cleared[level][from], cleared[level][to]});
    const Details pair{first, second};
    Match best;
    if (found.moves && pair.moving(pose).significance > kMoves / 2) best = settle(pair, pose, model);
    if (!found.far) {
      const Matrix shift = pair.search(level + 1 == levels ? kWideReach : kNarrowReach);
      const Layer there = pair.moving(shift);
      TRACE("  L%d search %.1f z %.1f\n", int(level), pair.distance(shift), there.significance);
      if (there.significance > kMoves - 1 && there.energy > best.layer.energy) {
        const Match other = settle(pair, shift, model);
        if (other.layer.energy > best.layer.energy) best = other;
      }
    }
    const double distance = pair.distance(best.pose);
    TRACE("  L%d d %.2f (was %.2f) z %.1f ext %.2f\n", int(level), distance, pair.distance(pose), best.layer.significance, best.layer.extent);
    // What is left of the pattern can only shorten the motion.
    const bool shortened = distance < std::min<double>(kFar, pair.distance(pose) - kSlack);
    if (!(best.layer.significance > kMoves) || shortened) continue;
    if (!found.moves) {
      extent = best.layer.extent;
      found.link.gain = std::sqrt(values(pair.second).square().sum() / values(pair.first).square().sum());
    }
    pose = best.pose, found.moves = true, found.far = distance > kFar;
  }
  if (!found.moves) return found;

  for (std::size_t level = 0; level < levels && !found.held; ++level) {
    const Details pair = Details{film.raw()[level][from], film.raw()[level][to]};
    const Layer fixed = pair.fixed(pose);
    const double share = fixed.energy / (fixed.energy + std::max(pair.moving(pose).energy, 0.0));
    TRACE("  L%d fixed z %.1f share %.2f\n", int(level), fixed.significance, share);
    found.held = fixed.significance > kFixed && share > kLeastShare &&
                 share * pair.distance(pose) > kLeastBias;
  }
  found.is_scene = extent > kLeastExtent || only_noise_is_fixed(film, from, to, pose);
  found.link.from = from, found.link.to = to;
  found.link.motion = film.frame_from_index().inverse() * pose * film.frame_from_index();
  TRACE(" far %d held %d scene %d  %.2f %.2f\n", found.far, found.held, found.is_scene, found.link.motion(1,3), found.link.motion(2,3));
  return found;
}

}  // namespace congeal
