#include "joint/rescue.hpp"

#include <algorithm>

#include "core/median.hpp"
#include "core/tune.hpp"
#include "solve/search.hpp"

namespace congeal {
namespace {

// An item with this score is where it belongs.
TUNE(kGoodScore, 0.9);
// A jump must reach this score and cut what the score lacks to this share. Items that merely
// resemble each other do not meet that, so a 6 is not turned into a 9.
TUNE(kLeastJumpScore, 0.7); TUNE(kMostMisfitKept, 0.5);
// Below this share of the median score an item is always searched for; of the others, this many.
constexpr double kStrayShare = 0.6;
constexpr std::size_t kProbes = 2;
constexpr int kMostRounds = 5;
constexpr double kTolerance = 0.1;

// Moves the item to the best pose that a search finds, if that is much better than where it is.
bool jump(Item& item, const Table& table, const float* own, const Limits& limits) {
  Refined best{item.pose, {}, item.agreement};
  for (const Matrix& start : search_starts(table, item.patches, own, limits.radians)) {
    Refined found = refine(item, {limits.apply(start), {}, {}}, table, own, limits, kTolerance);
    if (found.agreement.score > best.agreement.score) best = std::move(found);
    if (best.agreement.score > kGoodScore) break;
  }
  const double score = best.agreement.score;
  TRACE("   jump %.2f -> %.2f\n", item.agreement.score, score);
  if (score < kLeastJumpScore || 1 - score > kMostMisfitKept * (1 - item.agreement.score)) return false;
  item.pose = best.pose;
  item.descent = {};
  return true;
}

// The usable items, worst first.
std::vector<Item*> ranking(Shard& shard) {
  std::vector<Item*> ranked;
  for (Item& item : shard.items) {
    if (item.usable) ranked.push_back(&item);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](Item* a, Item* b) { return a->agreement.score < b->agreement.score; });
  return ranked;
}

// Calls jump(item) on the first `probes` items, and on the rest only if any of those moved.
template <class Jump>
bool probe_then_jump(const std::vector<Item*>& items, std::size_t probes, Stage& stage, Jump jump) {
  std::vector<char> moved(items.size());
  const auto any_moves = [&](std::size_t first, std::size_t last) {
    stage.job.parallel_for(last - first, 100.0 * stage.table.samples.size(),
                           [&](std::size_t i) { moved[first + i] = jump(*items[first + i]); });
    return std::count(moved.begin(), moved.end(), true) > 0;
  };
  probes = std::min(probes, items.size());
  return any_moves(0, probes) && any_moves(probes, items.size());
}

// Against the mean of the others. The better half stays, so that there is something to jump to.
bool jump_to_template(Stage& stage) {
  std::vector<Item*> worst = ranking(stage.shard);
  const double typical = worst[worst.size() / 2]->agreement.score;
  worst.resize(worst.size() / 2);
  while (!worst.empty() && worst.back()->agreement.score >= kGoodScore) worst.pop_back();
  const auto strays = std::count_if(worst.begin(), worst.end(), [&](Item* item) {
    return item->agreement.score < kStrayShare * typical;
  });
  return probe_then_jump(worst, strays + kProbes, stage, [&](Item& item) {
    return jump(item, stage.table, item.member ? item.values : nullptr, stage.shard.limits);
  });
}

// Against the best item alone, for a set so scattered that its mean is a blur.
bool jump_to_leader(Stage& stage) {
  std::vector<Item*> others = ranking(stage.shard);
  if (others[others.size() / 2]->agreement.score >= kGoodScore) return false;
  const Item& leader = *others.back();
  others.pop_back();
  // Probe from the middle of the ranking: the very worst may not belong at all.
  std::rotate(others.begin(), others.begin() + others.size() / 3, others.end());

  const Samples& samples = stage.table.samples;
  Field field(samples, stage.table.channels);
  field.assign({leader.values, leader.values}, stage.job);
  Table table(samples, stage.table.family, stage.table.channels, {stage.recipe.loss.fit_tone});
  field.fit(kernels::Density::uniform, table, stage.job);
  return probe_then_jump(others, kProbes, stage, [&](Item& item) {
    item.agreement.score = std::max(item.agreement.score, agreement(table, item.values, nullptr).score);
    return jump(item, table, nullptr, stage.shard.limits);
  });
}

}  // namespace

void rescue_strays(Stage& stage) {
  for (int round = 0; round < kMostRounds; ++round) {
    if (!jump_to_template(stage) && !jump_to_leader(stage)) return;
    stage.leave();
    stage.settle();
  }
}

}  // namespace congeal
