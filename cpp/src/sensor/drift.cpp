#include "sensor/drift.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "image/filter.hpp"
#include "image/values.hpp"
#include "sensor/detail.hpp"
#include "sensor/layers.hpp"
#include "sensor/spikes.hpp"

namespace congeal {
namespace {

// How hard to look.
struct Effort {
  /// Of a window.
  int side;
  /// What a track must have, and how surely its layer must be spread.
  double evidence, spread;
  bool thorough;
};
constexpr double kQS = 64, kQE = 3, kCE = 12, kQW = 0, kCW = 2.5, kStride = 2;
const Effort kQuick{int(kQS), kQE, kQW, false}, kClose{128, kCE, kCW, true};
constexpr std::size_t kGroupSize = 6;
// Frames are halved while their shorter side stays this long.
constexpr double kShortestSide = 40;
// A finer level is more exact, if it has this share of the evidence.
constexpr double kFinerShare = 0.3;
// A frame is in the track if it has this share of the usual contrast, against its own detail.
constexpr double kLeastContrast = 0.5;
constexpr double kShadingBlur = 2, kShaded = 2.5;
constexpr std::size_t kFewestHot = 4;
constexpr double kMostLinks = 24;

using Group = std::vector<std::size_t>;

// Some frames, without their spikes, at pixel sizes that double.
struct Film {
  std::vector<std::vector<Image>> levels;
  bool hot;

  Film(const Reel& reel, const Group& group) : levels(1) {
    std::vector<Spike> shared;
    for (const std::size_t i : group) {
      const std::vector<Spike> own = lift_spikes(levels[0].emplace_back(reel.grey(i)));
      shared = i == group[0] ? own : common_spikes(shared, own);
    }
    hot = shared.size() >= kFewestHot;
    for (int side = std::min(reel.shape()[1], reel.shape()[2]); (side /= 2) >= kShortestSide;) {
      std::vector<Image> halves;
      for (const Image& sheet : levels.back()) halves.push_back(halve(sheet, {1, 2, 2}));
      levels.push_back(std::move(halves));
    }
  }
};

// What moves in one group of frames.
struct Sighting {
  Track track;
  int level = 0;
  /// The frames that show it.
  Group members;
};

Sighting sight(const Film& film, const Effort& effort) {
  Sighting best;
  for (int level = int(film.levels.size()) - 1; level >= 0;
       level -= effort.thorough ? 1 : int(kStride)) {
    const Spectra spectra(film.levels[level], effort.side, Spectra::Look::past_blemishes);
    Track track = search_track(spectra);
    if (!best.members.empty()) {
      const Track known = refine_track(spectra, best.track);
      if (known.evidence > track.evidence) track = known;
    }
    if (track.evidence > 0) track = (effort.thorough ? mend_track : refine_track)(spectra, track);
    if (!(track.evidence > std::max(effort.evidence, kFinerShare * best.track.evidence))) continue;
    best = {track, level, {}};
    const Eigen::ArrayXf shares = track.contrasts / spectra.contrasts;
    const double usual = rough_quantile(shares.data(), int(shares.size()), 0.5);
    for (int i = 0; i < shares.size(); ++i) {
      if (std::min(shares[i] / usual, usual / shares[i]) > kLeastContrast)
        best.members.push_back(i);
    }
    if (!effort.thorough) break;
  }
  return best;
}

// Whether two frames' broadest features match far better at rest than under the scene's shift.
bool is_shaded(const Film& film, const Sighting& seen) {
  const std::size_t i = seen.members.front(), j = seen.members.back();
  const Image first = blur(film.levels.back()[i], kShadingBlur),
              second = blur(film.levels.back()[j], kShadingBlur);
  const Eigen::RowVector2f shift = seen.track.shifts.row(j) - seen.track.shifts.row(i);
  const Matrix& frame_from_index = first.lattice.frame_from_index;
  Image moved(first.lattice, 1, true);
  sample(second, 0,
         frame_from_index.inverse() * translation(Point(0, shift[0], shift[1])) * frame_from_index,
         first.lattice.shape, NAN, moved.channel(0));
  const Eigen::ArrayXf known = 0 * (values(first) + values(second) + values(moved));
  const auto unit = [&](const Image& image) -> Eigen::VectorXf {
    const float mean = (known == 0).select(values(image), 0).sum() / (known == 0).count();
    return (known == 0).select(values(image) - mean, 0).matrix().normalized();
  };
  const Eigen::VectorXf wanted = unit(first);
  return (unit(moved) - wanted).norm() > kShaded * (unit(second) - wanted).norm();
}

bool is_held(const Film& film, const Sighting& seen, const Effort& effort) {
  const auto is_held_in = [&](const std::vector<Image>& sheets) {
    return is_held(Spectra(sheets, effort.side, Spectra::Look::plain), seen.track);
  };
  return seen.members.size() >= 2 &&
         (is_shaded(film, seen) || std::any_of(film.levels.begin(), film.levels.end(), is_held_in));
}

// Ways to split the frames into groups: each spread over the reel, for a slow drift; then runs of
// neighbours, for one that leaves the view.
std::vector<std::vector<Group>> splits_of(std::size_t count, std::size_t size) {
  std::vector<std::vector<Group>> splits;
  for (const auto& [most, spread] : {std::pair(size, true), {size, false}, {2, false}}) {
    const std::size_t groups = std::min((count + most - 1) / most, count / 2);
    std::vector<Group> split(groups);
    for (std::size_t i = 0; i < count; ++i)
      split[spread ? i % groups : i * groups / count].push_back(i);
    if (splits.empty() || split != splits.back()) splits.push_back(split);
  }
  return splits;
}

// What a group of frames tells.
struct Finding {
  bool hot = false;
  /// Whether a layer moves in most of them, and whether it is a scene that a pattern holds.
  bool moves = false, held = false;
  std::vector<Link> links;
};

Finding examine(const Reel& reel, const Group& group, const Effort& effort, Model model,
                std::size_t most_links) {
  const Film film(reel, group);
  const Sighting seen = sight(film, effort);
  const std::size_t count = seen.members.size();
  Finding found{
      film.hot, count >= 2 && 3 * count > 2 * group.size(), is_held(film, seen, effort), {}};
  if (!found.held) return found;

  const Matrix& frame_from_index = film.levels[0][0].lattice.frame_from_index;
  std::vector<Cells> energies(film.levels.size(), Cells::Zero());
  // From the ends inwards, so that the links have many lengths and every frame has some.
  for (std::size_t turn = 0; turn < count; ++turn) {
    for (std::size_t k = 0; k < count && found.links.size() < most_links; ++k) {
      const std::size_t i = seen.members[k], j = seen.members[(2 * count - 1 - turn - k) % count];
      if (i >= j) continue;
      const Eigen::RowVector2f shift = seen.track.shifts.row(j) - seen.track.shifts.row(i);
      Matrix pose = translation(Point(0, shift[0], shift[1]));
      for (std::size_t level = film.levels.size(); level-- > std::size_t(seen.level);) {
        const std::vector<Image>& sheets = film.levels[level];
        const Details pair(sheets[i], sheets[j]);
        if (model != Model::translation) pose = pair.enrich(pose, model);
        energies[level] += pair.moving_in_cells(pose);
      }
      found.links.push_back({group[i], group[j],
                             frame_from_index.inverse() * pose * frame_from_index,
                             seen.track.contrasts[j] / seen.track.contrasts[i]});
    }
  }
  found.held = std::any_of(energies.begin(), energies.end(),
                           [&](const Cells& energy) { return spread_of(energy) > effort.spread; });
  return found;
}

}  // namespace

Drift find_drift(const Reel& reel, Model model, Job& job) {
  // Every set pays for this glance. Its frames are far apart for a slow drift, then close for a
  // fast one.
  const std::size_t last = reel.size() - 1, middle = last / 2;
  Finding glance = examine(reel, {0, last}, kQuick, Model::translation, 1);
  Drift drift{glance.hot, {}};
  if (!glance.moves && !glance.held && last > 3)
    glance = examine(reel, {middle - 1, middle + 1}, kQuick, Model::translation, 1);
  if (!glance.held) return drift;

  for (const std::vector<Group>& groups : splits_of(reel.size(), kGroupSize)) {
    std::vector<Finding> findings(groups.size());
    job.parallel_for(groups.size(), 1e6, [&](std::size_t g) {
      findings[g] = examine(reel, groups[g], kClose, model,
                            std::max<std::size_t>(kMostLinks / groups.size(), 1));
    });
    std::size_t moving = 0, held = 0;
    for (const Finding& found : findings) {
      moving += found.moves, held += found.held;
      if (found.held) drift.links.insert(drift.links.end(), found.links.begin(), found.links.end());
    }
    if (2 * held >= groups.size()) break;
    drift.links.clear();
    if (2 * moving >= groups.size()) break;
  }
  return drift;
}

}  // namespace congeal
