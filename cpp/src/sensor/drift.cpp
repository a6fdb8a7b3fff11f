#include "sensor/drift.hpp"

#include <algorithm>
#include <utility>

#include "image/filter.hpp"
#include "sensor/detail.hpp"
#include "sensor/one_layer.hpp"

namespace congeal {
namespace {

// A glance that errs costs only the time of a close look. In means of frames, crawling cells look
// more like one layer, so more is asked of it.
constexpr Effort kGlance{64, 7, 0, false}, kClose{128, 12, 2.5, true}, kLongLook{96, 12, 4, true};
constexpr std::size_t kBetweenGlances = 12, kGroupSize = 6, kMostLinks = 24;
// A track is sure if it has this evidence, and spans less than this many half-widths of the view.
constexpr double kSure = 25, kLongest = 0.7;
// Frames seem still if their detail, finer than this blur at half size, correlates by this much.
constexpr double kBroad = 4, kAtRest = 0.5;

// Ways to split the frames into groups: each spread over the reel, for a slow drift; then runs of
// neighbours, for one that leaves the view.
std::vector<std::vector<Group>> splits_of(std::size_t count) {
  std::vector<std::vector<Group>> splits;
  for (const auto& [most, spread] :
       {std::pair(kGroupSize, true), {kGroupSize, false}, {2, false}}) {
    const std::size_t groups = std::min((count + most - 1) / most, count / 2);
    std::vector<Group> split(groups);
    for (std::size_t i = 0; i < count; ++i)
      split[spread ? i % groups : i * groups / count].push_back(i);
    if (splits.empty() || split != splits.back()) splits.push_back(split);
  }
  return splits;
}

// Up to `most` pairs, from the ends inwards, so that they have many lengths and every frame has
// some.
std::vector<std::pair<std::size_t, std::size_t>> pairs_of(const Group& frames, std::size_t most) {
  const std::size_t count = frames.size();
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t turn = 0; turn < count; ++turn) {
    for (std::size_t k = 0; k < count && pairs.size() < most; ++k) {
      const std::size_t other = (2 * count - 1 - turn - k) % count;
      if (k < other) pairs.emplace_back(frames[k], frames[other]);
    }
  }
  return pairs;
}

// What a group of frames tells. It has links only if a scene moves behind a pattern.
struct Finding : Drift {
  /// Whether a layer is surely followed through most of the frames.
  bool followed = false;
};

Finding examine(const Reel& reel, const Group& group, const Effort& effort,
                Model model = Model::translation, std::size_t most_links = 1) {
  const Film film(reel, group);
  const Sighting seen = film.sight(effort);
  Finding found;
  found.hot = film.hot;
  if (seen.members.size() < 2) return found;
  found.followed = 3 * seen.members.size() > 2 * group.size() && seen.track.evidence > kSure &&
                   seen.track.reach() < kLongest;
  found.marked = film.is_marked(seen, effort.side);
  if (found.marked ? is_one_layer(film, seen, effort, model) : !film.is_shaded(seen)) return found;

  const Matrix& frame_from_index = film.levels[0][0].lattice.frame_from_index;
  std::vector<Cells> energies(film.levels.size(), Cells::Zero());
  for (const auto& [from, to] : pairs_of(seen.members, most_links)) {
    Matrix pose = seen.shift(from, to);
    for (int level = int(film.levels.size()) - 1; level >= seen.level; --level) {
      const Details pair(film.levels[level][from], film.levels[level][to]);
      if (model != Model::translation) pose = pair.enrich(pose, model);
      energies[level] += pair.moving_in_cells(pose);
    }
    found.links.push_back({group[from], group[to],
                           frame_from_index.inverse() * pose * frame_from_index,
                           seen.track.contrasts[to] / seen.track.contrasts[from]});
  }
  const auto is_scene = [&](const Cells& energy) { return spread_of(energy) > effort.spread; };
  if (std::none_of(energies.begin(), energies.end(), is_scene)) found.links.clear();
  return found;
}

// What most of the groups tell. The first speaks for all if it shows no pattern.
Finding poll(const Reel& reel, const std::vector<Group>& groups, Model model, Job& job) {
  const auto examined = [&](std::size_t g) {
    return examine(reel, groups[g], kClose, model,
                   std::max<std::size_t>(kMostLinks / groups.size(), 1));
  };
  std::vector<Finding> findings(1, examined(0));
  if (!findings[0].links.empty()) findings.resize(groups.size());
  job.parallel_for(findings.size() - 1, 1e6,
                   [&](std::size_t g) { findings[g + 1] = examined(g + 1); });

  Finding all;
  std::size_t followed = 0, held = 0, marked = 0;
  for (const Finding& found : findings) {
    followed += found.followed;
    if (!found.links.empty()) held += 1, marked += found.marked;
    all.links.insert(all.links.end(), found.links.begin(), found.links.end());
  }
  all.followed = 2 * followed >= findings.size(), all.marked = 2 * marked >= held;
  if (2 * held < findings.size()) all.links.clear();
  return all;
}

bool matches_at_rest(const Reel& reel) {
  const auto detail = [&](std::size_t i) {
    return finer_than(halve(reel.grey(i), {1, 2, 2}), kBroad);
  };
  const Image first = detail(0), last = detail(reel.size() - 1);
  const auto a = values(first).matrix(), b = values(last).matrix();
  return a.dot(b) > kAtRest * a.norm() * b.norm();
}

// A scene that is too faint for single frames may show in the means of neighbours.
Drift slow_drift(const Reel& reel, Model model, bool hot) {
  const auto bound = [&](std::size_t k) { return k * reel.size() / kGroupSize; };
  std::vector<Image> means;
  std::vector<ImageView> views;
  Group all;
  for (std::size_t k = 0; k < kGroupSize; ++k) {
    Image& mean = means.emplace_back(reel.grey(bound(k)));
    for (std::size_t i = bound(k) + 1; i < bound(k + 1); ++i) values(mean) += values(reel.grey(i));
    values(mean) /= float(bound(k + 1) - bound(k));
    views.push_back(mean.view()), all.push_back(k);
  }
  Drift drift = examine({views, {}}, all, kLongLook, model, kMostLinks), each = drift;
  each.links.clear(), each.hot = hot;
  // Frames at the same place in two of the runs lie about as their means do.
  for (const Link& link : drift.links) {
    for (std::size_t i = 0; i < reel.size() / kGroupSize; ++i)
      each.links.push_back({bound(link.from) + i, bound(link.to) + i, link.motion, link.gain});
  }
  return each;
}

}  // namespace

Drift find_drift(const Reel& reel, Model model, Job& job) {
  // Every set pays for a glance. The ends show a slow drift, and neighbours a fast one.
  const std::size_t count = reel.size();
  Finding glance = examine(reel, {0, count - 1}, kGlance);
  const auto is_suspect = [&] { return glance.hot || !glance.links.empty(); };
  for (std::size_t i = 1; i + 2 < count && !glance.followed && !is_suspect(); i += kBetweenGlances)
    glance = examine(reel, {i, i + 1}, kGlance);
  const bool seems_still = count >= 2 * kGroupSize && !glance.followed && matches_at_rest(reel);
  if (!is_suspect()) return seems_still ? slow_drift(reel, model, false) : Drift{};

  Drift drift;
  bool far = false;
  for (const std::vector<Group>& groups : splits_of(count)) {
    const Finding found = poll(reel, groups, model, job);
    if (!found.links.empty() && (found.followed || drift.links.empty()))
      drift = found, drift.far = far;
    if (found.followed) break;
    far = count >= 2 * kGroupSize;
  }
  if (drift.links.empty() && seems_still) return slow_drift(reel, model, glance.hot);
  // Frames from all along that could not be followed may well not overlap, and false links between
  // them would print the scene into the shading.
  drift.far |= far && !drift.marked;
  drift.hot = glance.hot;
  return drift;
}

}  // namespace congeal
