#include "series/runs.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "series/key.hpp"

namespace congeal::series {
namespace {

// How far the views of a run may lie apart, in fields of view.
constexpr double kMostTravel = 0.4;
// A template of fewer frames that match is no better than the frames themselves.
constexpr std::size_t kFewest = 4;
// The scene has changed if frames half a run apart agree by less than this share of neighbours.
constexpr double kLeastPersistence = 0.5;
// That is judged in no more than about this many pixels a side, in 2-D and in 3-D.
constexpr double kJudgedSide[] = {160, 50};
constexpr std::size_t kProbes = 3;

class Cutter {
 public:
  Cutter(const Shard& shard, const std::vector<Tie>& ties, const Frame& frame, const Family& rigid,
         Job& job)
      : items_(shard.items),
        ties_(ties),
        frame_(frame),
        lens_(frame, frame.level_within(kJudgedSide[frame.grid().dims() - 2]), rigid),
        job_(job) {}

  // Where the view has moved too far, and where another scene begins.
  std::vector<Indices> by_view(const Indices& frames) const {
    std::vector<Indices> runs(1);
    Eigen::AlignedBox3d centres;
    for (const std::size_t i : frames) {
      if (ties_[i] != Tie::stray) {
        const bool other_scene =
            ties_[i] == Tie::begins && lasts(i) && matching(runs.back()).size() >= kFewest;
        if (centres.extend(centre(i)).diagonal().norm() > kMostTravel || other_scene)
          runs.emplace_back(), centres = Eigen::AlignedBox3d(centre(i));
      }
      runs.back().push_back(i);
    }
    return runs;
  }

  // Halves a run until the scene persists in each part.
  void by_change(const Indices& run, bool is_all, std::vector<Indices>& runs) const {
    const Indices firm = matching(run);
    if (firm.size() < kFewest && !is_all) {
      for (const std::size_t i : run) runs.push_back({i});
    } else if (firm.size() < kFewest || persistence(firm) > kLeastPersistence) {
      runs.push_back(run);
    } else {
      const auto middle = std::find(run.begin(), run.end(), firm[firm.size() / 2]);
      by_change({run.begin(), middle}, false, runs), by_change({middle, run.end()}, false, runs);
    }
  }

 private:
  // Of frame i's view, in fields of view.
  Point centre(std::size_t i) const {
    const Lattice lattice = frame_.lattice(0);
    const Matrix index_from_item = (items_[i].pose * lattice.frame_from_index).inverse();
    return map_point(index_from_item, Point::Zero()).cwiseQuotient(to_point(lattice.shape));
  }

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

  // Noise lowers the agreement of near and far frames alike, so their ratio does not see it.
  double persistence(const Indices& run) const {
    if (lens_.family.size() == 0) return 1;
    const std::size_t half = run.size() / 2;
    std::vector<double> ratios(std::min(kProbes, half - 1));
    job_.parallel_for(ratios.size(), 40.0 * lens_.samples.size(), [&](std::size_t k) {
      // Looking back from late in the run, since bleaching leaves the earlier frames the clearer.
      const std::size_t at = run.size() - 1 - k * half / ratios.size();
      const Item& probe = items_[run[at]];
      const Patches own = lens_.see(probe);
      const Table key = key_of(lens_, {{&own, Matrix::Identity()}});
      const auto score = [&](const Item& other) {
        const Matrix start = other.pose * probe.pose.inverse();
        return refine(lens_.see(other), {start}, key, nullptr, {lens_.family.dims()}, 0.3)
            .agreement.score;
      };
      const double near = score(items_[run[at - 1]]);
      ratios[k] = near > 0 ? score(items_[run[at - half]]) / near : 1;
    });
    return median(ratios);
  }

  const std::vector<Item>& items_;
  const std::vector<Tie>& ties_;
  const Frame& frame_;
  const Lens lens_;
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
    if (!run.empty()) cutter.by_change(run, run.size() == frames.size(), runs);
  }
  if (apart) runs.push_back({ties.size() - 1});
  return runs;
}

}  // namespace congeal::series
