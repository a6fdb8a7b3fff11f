#include "joint/rescue.hpp"

#include <algorithm>

#include "core/median.hpp"
#include "solve/search.hpp"

namespace congeal {
namespace {

// An item is in doubt if its score is below this share of a good one's.
constexpr double kDoubtShare = 0.6;
// A jump must end above this share of a good score, and start below this share of its end.
constexpr double kJumpShare = 0.75;
// So many of those are tried; only if one of them moves are the rest.
constexpr std::size_t kProbes = 2;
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
    if (stack.size() == 1) stack.push_back(stack[0]);  // A stack of one has no density.
    Field field(samples, table.channels);
    field.assign(stack, stage.job);
    field.fit(kernels::Density::uniform, table, stage.job);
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
  Refined best;
  for (const Matrix& start : search_starts(coarse.table, patches.whole(), own, limits.radians)) {
    const Refined rough =
        refine(patches, {limits.apply(start)}, coarse.table, own, limits, kTolerance);
    if (rough.agreement.score < doubt.score) continue;
    const Refined found = refine(item.patches, {rough.pose}, fine, doubt.own, limits, kTolerance);
    if (found.agreement.score > best.agreement.score) best = found;
  }
  const double score = best.agreement.score;
  if (best.agreement.evidence() < kBeyondChance || score < kJumpShare * good ||
      doubt.score > kJumpShare * score) {
    return false;
  }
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
  while (!doubts.empty() && doubts.back().score >= kDoubtShare * good) doubts.pop_back();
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
  // Those that would be flagged are all worth a try.
  const auto lost =
      std::count_if(doubts.begin(), doubts.end(), [&](auto& d) { return d.score < good / 3; });
  const std::size_t probes = std::min(doubts.size(), kProbes + std::min<std::size_t>(lost, 6));
  return any_moves(0, probes) && any_moves(probes, doubts.size());
}

// To the mean of the others, which is the less noisy goal.
bool jump_to_template(Stage& stage, const Samples& overview) {
  std::vector<Doubt> doubts;
  std::vector<const Item*> members;
  std::vector<double> scores;
  for (const Item& item : stage.shard.items) {
    if (!item.usable) continue;
    doubts.push_back(
        {std::size_t(&item - stage.shard.items.data()), item.agreement.score, item.values});
    members.push_back(&item);
    scores.push_back(item.agreement.score);
  }
  return jump_all(stage, doubts, overview, members, stage.table, median(scores));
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
  // Two items that each correlate by c with the truth correlate by c^2 with each other.
  const double score = leader.agreement.score;
  const bool coherent = leader.agreement.evidence() > kBeyondChance;
  return jump_all(stage, doubts, overview, {&leader}, fine.table,
                  std::max(score * score, coherent ? 0.0 : 0.7));
}

}  // namespace

void rescue_strays(Stage& stage, const Samples& overview) {
  for (int round = 0; round < kMostRounds; ++round) {
    if (!jump_to_leader(stage, overview) && !jump_to_template(stage, overview)) return;
    stage.resettle();
  }
}

}  // namespace congeal
