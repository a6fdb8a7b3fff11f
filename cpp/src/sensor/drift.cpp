#include "sensor/drift.hpp"

#include <algorithm>

#include "/tmp/sensor/tune.hpp"
#include "sensor/layers.hpp"

namespace congeal {
namespace {

// The side of the windows for a quick look, and for a close one.
constexpr int kQuickSide = 96, kCloseSide = 256;
// The mean of fewer frames holds too much of each one's scene.
constexpr std::size_t kFewestForMean = 5;
constexpr std::size_t kMostLinks = 12;

// Links some frames, spread over the film, each to the furthest that it shares a moving layer with.
std::vector<Layers> link_up(const Film& film, const Film::Scales& cleared, Model model, Job& job) {
  const std::size_t count = cleared[0].size();
  std::vector<Layers> pairs(count == 2 ? 1 : std::min(count, kMostLinks));
  job.parallel_for(pairs.size(), 1e6, [&](std::size_t k) {
    const std::size_t from = k * count / pairs.size();
    for (std::size_t gap = std::max<std::size_t>((count - 1) / 2, 1); gap > 0; gap /= 3) {
      pairs[k] = separate(film, cleared, from, (from + gap) % count, model);
      if (pairs[k].moves) break;
      if (gap == 2) gap = 3;  // Neighbours come last.
    }
  });
  pairs.erase(std::remove_if(pairs.begin(), pairs.end(), [](auto& pair) { return !pair.moves; }),
              pairs.end());
  return pairs;
}

bool mostly(const std::vector<Layers>& pairs, bool Layers::* is) {
  const auto count = std::count_if(pairs.begin(), pairs.end(), [&](auto& pair) { return pair.*is; });
  return count > 0 && 2 * std::size_t(count) >= pairs.size();
}

}  // namespace

bool suggests_pattern(const Reel& few, Model model) {
  const Film film(few, kQuickSide);
  const std::size_t last = few.size() - 1, middle = last / 2;
  // Far apart for a slow drift, and close for a fast one.
  std::vector<std::pair<std::size_t, std::size_t>> pairs{{0, last}};
  if (last > 1) pairs.emplace_back(middle, middle + 1);
  if (last > 2) pairs.emplace_back(last > 3, last > 3 ? middle : 2);
  if (std::none_of(pairs.begin(), pairs.end(),
                   [&](auto pair) { return alike_at_rest(film, pair.first, pair.second); }))
    return false;

  for (const auto& [from, to] : pairs) {
    const Layers layers = separate(film, film.clean(), from, to, model);
    if (layers.held || layers.far) return layers.held;
  }
  if (few.size() < kFewestForMean) return false;
  const Film::Scales changing = film.changing();
  return std::any_of(pairs.begin(), pairs.begin() + 2, [&](auto pair) {
    const Layers layers = separate(film, changing, pair.first, pair.second, model);
    return layers.held && layers.far;
  });
}

Drift follow_scene(const Reel& reel, Model model, Job& job) {
  const Film film(reel, kCloseSide);
  Drift drift;
  std::vector<Layers> pairs;
  TRACE("mean\n");
  if (reel.size() >= kFewestForMean) pairs = link_up(film, film.changing(), model, job);
  drift.far = mostly(pairs, &Layers::far);
  TRACE("clean\n");
  if (!drift.far) pairs = link_up(film, film.clean(), model, job);
  if (!mostly(pairs, &Layers::held) || !mostly(pairs, &Layers::is_scene)) return {};
  for (const Layers& pair : pairs) {
    if (pair.far || !drift.far) drift.links.push_back(pair.link);
  }
  return drift;
}

}  // namespace congeal
