// Geometric hashing and Hough voting. Both sweep over random places in the source, and find the
// target's triangles that are like the bases there. Hashing lets the points around each triangle
// vote for its frame; in Hough voting the triangles vote for poses.
#include "landmarks/methods.hpp"
#include "match/hough.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr double kSmallestShare = 0.1;  // Of the source, for a match whose points are scattered.
constexpr double kFoundShare = 0.4;     // Of the bases within a match, those that lead to it.
constexpr double kExpectedFinds = 6;
constexpr double kBasesPerPoint = 16;  // More would be the same ones again.
constexpr double kDrawWork = 1500;
constexpr double kSuccessShare = 8;  // Of the work, for a lane that has found a match.

// A patch is small enough for its bases' poses to agree, and has enough of them to make a peak.
constexpr int kPatchPoints = 24, kPatchBases = 32;
constexpr int kSparePeaks = 32;
constexpr double kVoteWork = 900, kPeakWork = 10;

/// One way to find triangles: at one slack, and in the table or else by walking the target. Only
/// walking finds those whose corners are not neighbours, as when the source is the sparser set.
struct Lane {
  double slack;
  const Frames* frames;
  double spent, share = 1;
  int bases = 0;

  Base draw(Search& search, int anchor) {
    ++bases, search.meter.spend(kDrawWork);
    return draw_base(search.problem, anchor, slack, frames, search.random);
  }
  bool serves(const Base& base) const { return !frames || frames->reaches(base); }
  void find(Search& search, const Base& base, const VisitTriangle& visit) const {
    if (frames) return frames->look_up(search.problem, base, search.meter, visit);
    walk(search.problem, base, search.meter, visit);
  }
};

/// Calls step(lane, a random source point) until the search is settled. The lanes share the work
/// equally, so the whole costs a few times what the right one alone would.
template <class Step>
void sweep(Search& search, const Frames* frames, Step step) {
  const Problem& problem = search.problem;
  // A lane starts in debt for about one base, so that the cheap ones go first.
  constexpr double kDebts[] = {0, 0, 15000}, kWalkDebt = 6000;
  const double anchors = double(problem.candidates) / problem.source.size();
  const std::array<double, 3> levels = slacks(problem.target, problem.tolerance);
  std::vector<Lane> lanes;
  for (int k = 0; k < 3; ++k) {
    if (frames) lanes.push_back({levels[k], frames, anchors * kDebts[k]});
    lanes.push_back({levels[k], nullptr, anchors * (kDebts[k] + (frames ? kWalkDebt : 0))});
  }
  while (!lanes.empty() && search.meter.running() && !search.settled()) {
    const auto lane = std::min_element(lanes.begin(), lanes.end(),
                                       [](auto& a, auto& b) { return a.spent < b.spent; });
    const double before = search.meter.spent();
    const int largest = search.best().size();
    step(*lane, search.random.below(problem.source.size()));
    if (search.best().size() > largest && search.significant()) lane->share = kSuccessShare;
    lane->spent += (search.meter.spent() - before) / lane->share;
    const int pairs = search.wanted.instances ? 0 : search.best().size();
    if (lane->bases >= bases_needed(problem, std::max(search.wanted.fewest, pairs))) {
      lanes.erase(lane);
    }
  }
}

}  // namespace

double bases_needed(const Problem& problem, int pairs) {
  const double size = problem.source.size(), share = std::max(pairs / size, kSmallestShare);
  return std::min(kExpectedFinds / (kFoundShare * std::pow(share, 3)), kBasesPerPoint * size);
}

void search_by_hashing(Search& search, const Frames& frames) {
  sweep(search, &frames, [&](Lane& lane, int anchor) {
    const Base base = lane.draw(search, anchor);
    if (!lane.serves(base)) return;
    search.try_base(base, [&](const VisitTriangle& visit) { lane.find(search, base, visit); });
  });
}

void search_by_votes(Search& search, const Frames* frames, Job& job) {
  const Problem& problem = search.problem;
  const Set& source = problem.source;
  const bool similar = problem.model == Model::similarity;
  std::vector<int> patch;
  sweep(search, frames, [&](Lane& lane, int centre) {
    source.nearest(centre, kPatchPoints, patch);
    const double radius = (source[patch.back()] - source[centre]).norm();
    // The patch's radius in the target, which for a similarity is that of as many points there.
    const double reach = !similar ? radius
                                  : problem.target.spacing() *
                                        std::pow(patch.size(), 1.0 / problem.target.dimension());
    Hough accumulator(problem.model, source.dims(), source[centre], reach, 1.5 * lane.slack);
    const int bases = std::min(kPatchBases, 4 * int(patch.size()));
    for (int k = 0; k < bases && search.meter.running(); ++k) {
      const Base base = lane.draw(search, patch[k % patch.size()]);
      if (!lane.serves(base)) continue;
      lane.find(search, base, [&](const Triangle& triangle) {
        if (accumulator.size() == Hough::kMostVotes || !search.meter.spend(kVoteWork)) return;
        if (const auto pose = lay(problem, base, triangle)) accumulator.vote(*pose);
      });
      search.cover(base.slack);
    }
    if (search.meter.late()) return;
    const int peaks = kSparePeaks + std::min(search.wanted.matches, problem.target.size() / 3);
    search.meter.spend(kPeakWork * peaks * accumulator.size());
    Growth growth(problem, centre, lane.slack);
    for (const Hough::Peak& peak : accumulator.peaks(peaks, job)) {
      if (auto match = growth.from(peak.pose, search.wanted.fewest, search.meter)) {
        search.offer(std::move(*match));
      }
      if (search.meter.late()) return;
    }
  });
}

}  // namespace congeal::points::landmarks
