#include "series/runs.hpp"

#include <algorithm>
#include <cmath>

#include "series/persistence.hpp"

namespace congeal::series {
namespace {

// How far the views of a run may lie apart, in fields of view.
constexpr double kMostTravel = 0.4;
// A template of fewer frames that match is no better than the frames themselves.
constexpr std::size_t kFewest = 4;
constexpr std::size_t kProbes = 3;

// What a run needs: so many frames, of which those a `gap` of its length apart agree by this share
// of what neighbours do.
struct Demands {
  std::size_t frames;
  double gap, persistence;
};
// A frame lies up to half a run from its template, and that lies a whole run from the next one.
constexpr Demands kOfSeries{0, 0.5, 0.5}, kOfStretch{0, 0.875, 0.5}, kOfView{kFewest, 0.875, 0.5};
// In a scene that is known to change, single frames are linked more surely than unlike templates.
constexpr Demands kOfChanging{24, 0.875, 0.8};

class Cutter {
 public:
  Cutter(const Shard& shard, const std::vector<Tie>& ties, const Frame& frame, const Family& rigid,
         Job& job)
      : items_(shard.items), ties_(ties), frame_(frame), rigid_(rigid), job_(job) {}

  // Where the view has moved too far, and where another scene begins.
  std::vector<Indices> by_view(const Indices& frames) const {
    std::vector<Indices> runs(1);
    Eigen::AlignedBox3d centres;
    for (const std::size_t i : frames) {
      if (ties_[i] != Tie::stray) {
        const Point centre = centre_of(items_[i], frame_);
        const bool other_scene =
            ties_[i] == Tie::begins && lasts(i) && matching(runs.back()).size() >= kFewest;
        if (centres.extend(centre).diagonal().norm() > kMostTravel || other_scene)
          runs.emplace_back(), centres = Eigen::AlignedBox3d(centre);
      }
      runs.back().push_back(i);
    }
    return runs;
  }

  // Halves a run until the scene persists in each part, or that has too few frames to keep.
  void by_change(const Indices& run, const Demands& demands, std::vector<Indices>& runs) const {
    const Indices firm = matching(run);
    if (firm.size() < demands.frames) {
      for (const std::size_t i : run) runs.push_back({i});
    } else if (firm.size() < kFewest || persists(firm, demands)) {
      runs.push_back(run);
    } else {
      const auto middle = std::find(run.begin(), run.end(), firm[firm.size() / 2]);
      by_change({run.begin(), middle}, kOfChanging, runs);
      by_change({middle, run.end()}, kOfChanging, runs);
    }
  }

 private:
  // Whether enough frames follow one that begins.
  bool lasts(std::size_t i) const {
    const auto first = ties_.begin() + i + 1, last = std::find(first, ties_.end(), Tie::begins);
    return std::size_t(std::count(first, last, Tie::follows)) + 1 >= kFewest;
  }

  Indices matching(Indices run) const {
    const auto strays = [&](std::size_t i) { return ties_[i] == Tie::stray; };
    run.erase(std::remove_if(run.begin(), run.end(), strays), run.end());
    return run;
  }

  bool persists(const Indices& run, const Demands& demands) const {
    const auto gap = std::size_t(demands.gap * run.size());
    const std::size_t room = run.size() - gap, count = std::min(kProbes, room);
    std::vector<Probe> probes;
    for (std::size_t k = 0; k < count; ++k) {
      // Looking back from late in the run, since bleaching leaves the earlier frames the clearer.
      const std::size_t at = run.size() - 1 - k * room / count;
      probes.push_back({&items_[run[at]], &items_[run[at - 1]], &items_[run[at - gap]]});
    }
    return persistence(probes, frame_, rigid_, job_) > demands.persistence;
  }

  const std::vector<Item>& items_;
  const std::vector<Tie>& ties_;
  const Frame& frame_;
  const Family& rigid_;
  Job& job_;
};

}  // namespace

std::vector<Indices> cut_into_runs(const Shard& shard, const std::vector<Tie>& ties,
                                   std::optional<int> reference, bool is_all, const Frame& frame,
                                   const Family& rigid, Job& job) {
  // A reference that was appended to the series may show any part of it.
  const bool apart = reference && std::size_t(*reference) + 1 == ties.size() &&
                     ties.back() == Tie::stray && shard.items.back().usable &&
                     std::size_t(std::count(ties.begin(), ties.end(), Tie::follows)) >= kFewest;
  Indices frames;
  for (std::size_t i = 0; i + apart < ties.size(); ++i) {
    if (shard.items[i].usable) frames.push_back(i);
  }
  std::vector<Indices> runs;
  const Cutter cutter(shard, ties, frame, rigid, job);
  for (const Indices& run : cutter.by_view(frames)) {
    if (run.empty()) continue;
    cutter.by_change(run,
                     run.size() < frames.size() ? kOfView
                     : is_all                   ? kOfSeries
                                                : kOfStretch,
                     runs);
  }
  if (apart) runs.push_back({ties.size() - 1});
  return runs;
}

}  // namespace congeal::series
