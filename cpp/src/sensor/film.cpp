#include "sensor/film.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "image/filter.hpp"
#include "sensor/sheet.hpp"
#include "sensor/spikes.hpp"

namespace congeal {
namespace {

// Frames are halved while their shorter side stays this long.
constexpr int kShortestSide = 40;
// Shared spikes matter from this share of a frame's roughness on.
constexpr double kHot = 0.02;
// A finer level is more exact, if it has this share of the evidence.
constexpr double kFinerShare = 0.3;
// A frame shows the layer if its contrast, against its own detail, is within this ratio of the
// usual.
constexpr double kContrastRatio = 2;
// Faces that turn or speak reach a fixed share of nearly the first number. Under the blur, in the
// coarsest level's pixels, they match nearly so many times better at rest.
constexpr double kMarked = 0.35, kShadingBlur = 2, kShaded = 2.2;

Group members_of(const Track& track, const Spectra& spectra) {
  const Eigen::ArrayXf shares = track.contrasts / spectra.contrasts;
  const double usual = rough_quantile(shares.data(), int(shares.size()), 0.5);
  Group members;
  for (int i = 0; i < shares.size(); ++i) {
    if (std::max(shares[i] / usual, usual / shares[i]) < kContrastRatio) members.push_back(i);
  }
  return members;
}

}  // namespace

Matrix Sighting::shift(std::size_t from, std::size_t to) const {
  const Eigen::RowVector2f way = track.shifts.row(to) - track.shifts.row(from);
  return translation(Point(0, way[0], way[1]));
}

Film::Film(const Reel& reel, const Group& group) : levels(1) {
  std::vector<Spike> shared;
  for (const std::size_t i : group) {
    const std::vector<Spike> own = lift_spikes(levels[0].emplace_back(reel.grey(i)));
    shared = i == group[0] ? own : common_spikes(shared, own);
  }
  double energy = 0;
  for (const Spike& spike : shared) energy += spike.height * spike.height;
  hot =
      energy > kHot * roughness(levels[0][0]) || share_stripes(levels[0].front(), levels[0].back());
  add_levels();
}

Film::Film(std::vector<Image> sheets) {
  levels.push_back(std::move(sheets));
  add_levels();
}

void Film::add_levels() {
  const Shape shape = levels[0][0].lattice.shape;
  for (int side = std::min(shape[1], shape[2]); (side /= 2) >= kShortestSide;) {
    std::vector<Image> halves;
    for (const Image& sheet : levels.back()) halves.push_back(halve(sheet, {1, 2, 2}));
    levels.push_back(std::move(halves));
  }
}

Sighting Film::sight(const Effort& effort) const {
  Sighting best;
  for (int level = int(levels.size()) - 1; level >= 0; level -= effort.thorough ? 1 : 2) {
    const Spectra spectra(levels[level], effort.side, Spectra::Look::past_blemishes);
    Track track = search_track(spectra);
    if (!best.members.empty()) {
      const Track known = refine_track(spectra, best.track);
      if (known.evidence > track.evidence) track = known;
    }
    if (track.evidence > 0) track = (effort.thorough ? mend_track : refine_track)(spectra, track);
    if (!(track.evidence > std::max(effort.evidence, kFinerShare * best.track.evidence))) continue;
    best = {track, level, members_of(track, spectra)};
    if (!effort.thorough) break;
  }
  return best;
}

bool Film::is_marked(const Sighting& seen, int side) const {
  // A fixed layer at one scale counts less if the frames are not two layers at another.
  double most = 0, least = 0;
  for (const std::vector<Image>& sheets : levels) {
    const double share = fixed_share(Spectra(sheets, side, Spectra::Look::plain), seen.track);
    most = std::max(most, share), least = std::min(least, share);
  }
  return most + least > kMarked;
}

bool Film::is_shaded(const Sighting& seen) const {
  const std::size_t from = seen.members.front(), to = seen.members.back();
  const Image first = blur(levels.back()[from], kShadingBlur);
  const Image second = blur(levels.back()[to], kShadingBlur);
  const Image moved = seen_under(second, seen.shift(from, to), NAN);
  const Eigen::ArrayX<bool> known = (values(first) + values(second) + values(moved)).isFinite();
  const auto unit = [&](const Image& sheet) -> Eigen::VectorXf {
    const float mean = known.select(values(sheet), 0).sum() / known.count();
    return known.select(values(sheet) - mean, 0).matrix().normalized();
  };
  const Eigen::VectorXf wanted = unit(first);
  return (unit(moved) - wanted).norm() > kShaded * (unit(second) - wanted).norm();
}

}  // namespace congeal
