#include <algorithm>
#include <numeric>

#include "core/pick.hpp"
#include "joint/inputs.hpp"
#include "joint/together.hpp"
#include "series/persistence.hpp"
#include "series/series.hpp"
#include "series/track.hpp"

namespace congeal {
namespace {

// These are strict, since a series that fails them only takes longer.
constexpr double kMostTravel = 0.12, kLeastPersistence = 0.75, kMostStrays = 0.1;

bool is_steady(Shard& shard, const Indices& indices, const Frame& frame, const Family& rigid,
               Job& job) {
  using namespace series;
  const std::vector<Tie> ties = track(shard, frame, rigid, job);
  const std::vector<Item>& items = shard.items;
  Eigen::AlignedBox3d centres;
  std::vector<Probe> probes;
  for (std::size_t k = 0; k < items.size(); ++k) {
    centres.extend(centre_of(items[k], frame));
    const std::size_t distant = (k + items.size() / 2) % items.size();
    if (ties[k] == Tie::follows && k > 0 && indices[k - 1] + 1 == indices[k] &&
        ties[k - 1] != Tie::stray && ties[distant] != Tie::stray && probes.size() < 3)
      probes.push_back({&items[k], &items[k - 1], &items[distant]});
  }
  const auto number = [&](Tie tie) { return std::count(ties.begin(), ties.end(), tie); };
  return number(Tie::begins) <= 1 && number(Tie::stray) <= kMostStrays * items.size() &&
         ties.back() == Tie::follows && centres.diagonal().norm() < kMostTravel &&
         !probes.empty() && persistence(probes, frame, rigid, job) > kLeastPersistence;
}

}  // namespace

std::optional<CongealResult> fit_if_steady(const std::vector<ImageView>& frames,
                                           const Indices& indices, const Grid& grid,
                                           const CongealOptions& options, Job& job) {
  const Frame frame = template_frame(grid, options);
  Shard shard(frames, options, frame, job);
  if (!is_steady(shard, indices, frame, series::rigid_family(grid, options), job)) return {};
  shard.regauge(shard.poses().centring(family_of(grid, options)));
  return fit_shard(shard, frame, options, job);
}

void follow_excursions(const std::vector<ImageView>& frames, const CongealOptions& options,
                       Alignments& fit) {
  if (is_bounded(options)) return;
  const std::size_t count = frames.size();
  const auto is_lost = [&](std::size_t i) { return fit.status[i] == Status::no_match; };
  for (std::size_t first = 0, end = 0; first < count; first = end + 1) {
    for (end = first; end < count && is_lost(end);) ++end;
    if (end - first < 2 || end - first == count) continue;
    Indices window(std::min(end + 1, count) - (first - (first > 0)));
    std::iota(window.begin(), window.end(), first - (first > 0));
    CongealOptions own = options;
    own.item_masks = pick(options.item_masks, window), own.init = pick(options.init, window);
    own.reference = std::nullopt, own.execution = part_of(options.execution, 1, 1);
    const Part tracked = fit_stretch(pick(frames, window), window, window.size(), fit.grid, own);
    for (const std::size_t known : {std::size_t{0}, window.size() - 1}) {
      if (fit.status[window[known]] != Status::ok || tracked.status[known] != Status::ok) continue;
      const Transform onward = fit.transforms[window[known]] * tracked.transforms[known].inverse();
      for (std::size_t k = 0; k < window.size(); ++k) {
        const std::size_t i = window[k];
        if (!is_lost(i) || tracked.status[k] != Status::ok ||
            tracked.pieces[k] != tracked.pieces[known])
          continue;
        fit.transforms[i] = onward * tracked.transforms[k];
        fit.status[i] = Status::ok, fit.scores[i] = tracked.scores[k];
      }
    }
  }
}

}  // namespace congeal
