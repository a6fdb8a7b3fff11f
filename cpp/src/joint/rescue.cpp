#include "joint/rescue.hpp"

#include <algorithm>

#include "solve/search.hpp"

namespace congeal {
namespace {

// An item is in doubt if its score is below this share of a good one's, or if what it lacks of 1 is
// this many times what a good one lacks, and some more. The second catches a repeating pattern.
constexpr double kDoubtShare = 0.6, kDoubtRatio = 2, kDoubtMargin = 0.04;
// A jump must end above this share of a good score. It must start below this share of its end, or
// else halve what the score lacks.
constexpr double kJumpShare = 0.75;
// So many of those are tried; only if one of them moves are the rest.
constexpr std::size_t kProbes = 2, kMostLostProbes = 6;
constexpr std::size_t kStartsTried = 4;
// What counts as a good score when no two items are known to match yet.
constexpr double kUnprovenGood = 0.7;
// Two copies of one drawn shape score above this, and so many items are sure to hold two in place.
constexpr double kCopyScore = 0.96;
constexpr std::size_t kMany = 20;
constexpr int kMostRounds = 4;
constexpr double kTolerance = 0.1;

// The mean of some items, as a table that others can jump to.
struct Goal {
  Recipe recipe;
  Table table;
  std::vector<Buffer> values;  // Of each item that is in the mean.

  Goal(const Stage& stage, const Samples& samples, const Recipe& how,
       const std::vector<const Item*>& items)
      : recipe(how),
        table(samples, stage.table.family, stage.table.channels, {recipe.loss.fit_tone}),
        values(stage.shard.items.size()) {
    std::vector<const float*> stack(items.size());
    stage.job.parallel_for(items.size(), 3.0 * samples.size(), [&](std::size_t i) {
      Buffer& own = values[items[i] - stage.shard.items.data()];
      own = Buffer(table.start(table.channels));
      items[i]->extract(samples, recipe).sample(samples, items[i]->pose, own.data());
      stack[i] = own.data();
    });
    fit_mean(stack, table, stage.job);
  }
};

struct Doubt {
  std::size_t index;
  double score;
  const float* own;
};

// Moves an item to the best pose that the search finds, if that fits `fine` well beyond both chance
// and its present score. Items that merely resemble each other do not, so a 6 is not made a 9.
bool jump(Stage& stage, const Doubt& doubt, const Goal& coarse, const Table& fine, double good) {
  Item& item = stage.shard.items[doubt.index];
  const Limits& limits = stage.shard.limits;
  const Patches patches = item.extract(coarse.table.samples, coarse.recipe);
  const float* own = coarse.values[doubt.index].data();
  // Drawn shapes have no noise, so a true match of theirs is close; less is a mere likeness.
  const double least_score = stage.shard.two_level() ? kBeyondDoubt : 0;
  Refined best;
  const auto consider = [&](const Matrix& pose, double least_evidence) {
    const Refined found = refine(item.patches, {pose}, fine, doubt.own, limits, kTolerance);
    if (found.agreement.score > best.agreement.score && found.agreement.evidence() > least_evidence)
      best = found;
  };
  const auto search = [&](double radians) {
    for (const Matrix& start : search_starts(coarse.table, patches.whole(), own,
                                             rotations(fine.family, radians), kStartsTried)) {
      const Refined rough =
          refine(patches, {limits.apply(start)}, coarse.table, own, limits, kTolerance);
      if (rough.agreement.score > std::max({doubt.score, kJumpShare * good, least_score}))
        consider(rough.pose, kBeyondChance);
      if (best.agreement.score > std::max(kSureShare * good, kBeyondDoubt)) return true;
    }
    return false;
  };
  const bool turns = rotations(fine.family, limits.radians).size() > 1;
  if (!search(0) && turns) search(limits.radians);
  // Fine patterns and small spots may not show at the coarsest level. With shifts alone to choose
  // from, chance reaches less far.
  const bool solved = !in_doubt(best.agreement.score, std::max(good, kBeyondDoubt));
  if (!solved && fine.family.dims() == 2) {
    for (const Matrix& start :
         search_starts(fine, item.patches.whole(), doubt.own, {unshifted(item.pose)}, kStartsTried))
      consider(limits.apply(start), kBeyondChance * 0.6);
  }
  const double score = best.agreement.score;
  const bool gains = doubt.score < kJumpShare * score || 1 - doubt.score > 2 * (1 - score);
  if (score <= least_score || score < kJumpShare * good || !gains) return false;
  item.pose = best.pose;
  item.descent = {};
  return true;
}

// Tries the doubtful ones among `doubts`, probing with the worst and with a middling one, since the
// worst may not belong at all.
bool jump_all(Stage& stage, std::vector<Doubt> doubts, const Samples& overview,
              const std::vector<const Item*>& goal, const Table& fine, double good) {
  std::stable_sort(doubts.begin(), doubts.end(),
                   [](auto& a, auto& b) { return a.score < b.score; });
  // Unless all scores are high, the worst item is tried regardless: a pattern that nearly repeats
  // can leave all of them equally wrong.
  const std::size_t fewest = goal.size() == 1 && !doubts.empty() && doubts[0].score < kBeyondDoubt;
  while (doubts.size() > fewest && !in_doubt(doubts.back().score, good)) doubts.pop_back();
  if (doubts.empty()) return false;
  if (doubts.size() > kProbes) std::swap(doubts[1], doubts[doubts.size() / 2]);

  // Correlating grey levels would find the brightest part, and not the most alike.
  const Recipe contrast(Features::contrast, Criterion::variance, false);
  const Goal coarse(stage, overview, stage.recipe.loss.fit_tone ? contrast : stage.recipe, goal);
  std::vector<char> moved(doubts.size());
  const auto any_moves = [&](std::size_t first, std::size_t last) {
    stage.job.parallel_for(last - first, 50.0 * fine.samples.size(), [&](std::size_t i) {
      moved[first + i] = jump(stage, doubts[first + i], coarse, fine, good);
    });
    return std::count(moved.begin(), moved.end(), true) > 0;
  };
  // Those that would be flagged are each worth a try.
  const auto lost = std::count_if(doubts.begin(), doubts.end(), [&](const Doubt& doubt) {
    return stage.shard.items[doubt.index].agreement.score < good / 2;
  });
  const std::size_t probes =
      std::min(doubts.size(), kProbes + std::min<std::size_t>(lost, kMostLostProbes));
  return any_moves(0, probes) && any_moves(probes, doubts.size());
}

// To the mean of the others, which is the less noisy goal.
bool jump_to_template(Stage& stage, const Samples& overview) {
  std::vector<Doubt> doubts;
  std::vector<const Item*> members;
  for (const Item& item : stage.shard.items) {
    if (!item.usable) continue;
    doubts.push_back(
        {std::size_t(&item - stage.shard.items.data()), item.agreement.score, item.values});
    members.push_back(&item);
  }
  // Subtler doubts arise only among close matches, and the leader has seen to those.
  const double good = stage.shard.median_score();
  const auto is_fair = [&](const Doubt& doubt) { return doubt.score >= kDoubtShare * good; };
  doubts.erase(std::remove_if(doubts.begin(), doubts.end(), is_fair), doubts.end());
  return jump_all(stage, doubts, overview, members, stage.table, good);
}

// To one good item, for a set so scattered that its mean is a blur, or that has split into groups.
bool jump_to_leader(Stage& stage, const Samples& overview) {
  const std::vector<Item>& items = stage.shard.items;
  const Item& leader = *std::max_element(items.begin(), items.end(), [](auto& a, auto& b) {
    return std::pair(a.usable, a.agreement.evidence()) <
           std::pair(b.usable, b.agreement.evidence());
  });
  const Goal fine(stage, stage.table.samples, stage.recipe, {&leader});
  std::vector<Doubt> doubts;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].usable && &items[i] != &leader) doubts.push_back({i, 0, nullptr});
  }
  stage.job.parallel_for(
      doubts.size(), double(fine.table.start(fine.table.channels)), [&](std::size_t i) {
        doubts[i].score = agreement(fine.table, items[doubts[i].index].values, nullptr).score;
      });
  // Two items that each correlate by c with the truth correlate by c^2 with each other. Where the
  // set has split, the leader's own group shows better what a good score is.
  double good = leader.agreement.evidence() > kBeyondChance ? std::pow(leader.agreement.score, 2)
                                                            : kUnprovenGood;
  for (const Doubt& doubt : doubts) good = std::max(good, doubt.score);
  // Among many drawn shapes that fit each other well, none is a copy of the leader unless one
  // already shows it.
  const bool merely_alike = stage.shard.two_level() && doubts.size() >= kMany &&
                            good < kCopyScore && stage.shard.median_score() > kUnprovenGood;
  if (merely_alike) return false;
  return jump_all(stage, doubts, overview, {&leader}, fine.table, good);
}

}  // namespace

bool in_doubt(double score, double good) {
  return score < kDoubtShare * good || 1 - score > kDoubtRatio * (1 - good) + kDoubtMargin;
}

void rescue_strays(Stage& stage, const Samples& overview) {
  for (int round = 0; round < kMostRounds; ++round) {
    if (!jump_to_leader(stage, overview) && !jump_to_template(stage, overview)) return;
    stage.resettle();
  }
}

}  // namespace congeal
