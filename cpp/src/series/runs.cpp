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
// Over fewer, a scene that is known to change only seems to persist.
constexpr std::size_t kFewestIfChanging = 24;
// The scene has changed if frames half a run apart agree by less than this share of neighbours.
constexpr double kLeastPersistence = 0.5;
constexpr std::size_t kProbes = 3;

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
  void by_change(const Indices& run, std::size_t fewest, std::vector<Indices>& runs) const {
    const Indices firm = matching(run);
    if (firm.size() < fewest) {
      for (const std::size_t i : run) runs.push_back({i});
    } else if (firm.size() < kFewest || persists(firm)) {
      runs.push_back(run);
    } else {
      const auto middle = std::find(run.begin(), run.end(), firm[firm.size() / 2]);
      by_change({run.begin(), middle}, kFewestIfChanging, runs);
      by_change({middle, run.end()}, kFewestIfChanging, runs);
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

  bool persists(const Indices& run) const {
    const std::size_t half = run.size() / 2, count = std::min(kProbes, half - 1);
    std::vector<Probe> probes;
    for (std::size_t k = 0; k < count; ++k) {
      // Looking back from late in the run, since bleaching leaves the earlier frames the clearer.
      const std::size_t at = run.size() - 1 - k * half / count;
      probes.push_back({&items_[run[at]], &items_[run[at - 1]], &items_[run[at - half]]});
    }
    return persistence(probes, frame_, rigid_, job_) > kLeastPersistence;
  }

  const std::vector<Item>& items_;
  const std::vector<Tie>& ties_;
  const Frame& frame_;
  const Family& rigid_;
  Job& job_;
};

}  // namespace

std::vector<Indices> cut_into_runs(const Shard& shard, const std::vector<Tie>& ties,
                                   std::optional<int> reference, const Frame& frame,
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
    if (!run.empty()) cutter.by_change(run, run.size() == frames.size() ? 0 : kFewest, runs);
  }
  if (apart) runs.push_back({ties.size() - 1});
  return runs;
}

}  // namespace congeal::series
