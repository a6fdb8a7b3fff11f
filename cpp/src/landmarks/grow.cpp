#include "landmarks/grow.hpp"

namespace congeal::points::landmarks {
namespace {

struct Stage {
  int points;
  double surprise;  ///< That the votes must hold, in nats.
};
// Set so that a true pose passes when a third of the points have partners.
constexpr Stage kStages[] = {{10, 0.5}, {18, 2}, {36, 5}, {80, 9}};
constexpr int kFreeVotes = 3;          // The base's own.
constexpr double kWidestReach = 0.65;  // In spacings.
constexpr double kLeastChance = 1e-3;  // So that one vote alone carries no pose far.
constexpr double kOutwards = 2;        // The growth of the radius, after the stages.
// A match seldom gains more than this in polishing.
constexpr double kPolishGain = 1.5;
constexpr double kPairWork = 200, kFitWork = 400, kPolishRounds = 5;

}  // namespace

Growth::Growth(const Problem& problem, int anchor, double slack)
    : problem_(problem), anchor_(anchor) {
  const Set& target = problem.target;
  // A pose errs more ways in more dimensions, and a stray point is less likely to be near.
  reach_ = std::min((target.dims() + 0.25) * slack, kWidestReach * target.spacing());
  chance_ = std::max(target.chance_within(reach_), kLeastChance);
}

/// Chernoff's bound on the binomial tail.
bool Growth::beats_chance(int votes, int voters, double needed) const {
  if (votes <= chance_ * voters) return false;
  const int misses = voters - votes;
  return votes * std::log(votes / (chance_ * voters)) +
             (misses ? misses * std::log(misses / ((1 - chance_) * voters)) : 0) >=
         needed;
}

std::optional<Match> Growth::from(Matrix pose, int fewest, Meter& meter) {
  const Set& source = problem_.source;
  std::vector<int> points;
  Pairs pairs;
  const auto vote = [&](double reach) {
    pairs = problem_.assign(pose, reach, points);
    meter.spend(kPairWork * points.size() + kFitWork);
    return int(pairs.size());
  };
  const auto refit = [&] { pose = problem_.fit(pairs.data(), int(pairs.size())); };

  for (const Stage& stage : kStages) {
    const int count = std::min(stage.points, source.size());
    if (int(around_.size()) < count) source.nearest(anchor_, count, around_);
    points.assign(around_.begin(), around_.begin() + count);
    // The last points of a small set are judged by the polish, at the full tolerance.
    if (count == source.size()) break;
    if (!beats_chance(vote(reach_) - kFreeVotes, count - kFreeVotes, stage.surprise)) return {};
    refit();
  }
  const double reach = std::max(reach_, problem_.tolerance);
  double radius = (source[points.back()] - source[anchor_]).norm();
  while (int(points.size()) < source.size()) {
    const std::size_t before = points.size();
    points.clear();
    source.near(source.all(), source[anchor_], radius *= kOutwards,
                [&](int i, double) { points.push_back(i); });
    if (points.size() <= before) break;  // Only strays are left, or a gap.
    if (vote(reach_) < kFreeVotes) return {};
    refit();
  }
  // A small set gets here with any pose, and polishing each would be slow.
  if (int(points.size()) == source.size() && pairs.size() * kPolishGain < fewest &&
      (vote(reach) - kFreeVotes) * kPolishGain + kFreeVotes + 1 < fewest) {
    return {};
  }
  meter.spend(kPolishRounds * (kPairWork * source.size() + kFitWork));
  return problem_.polish(pose);
}

}  // namespace congeal::points::landmarks
