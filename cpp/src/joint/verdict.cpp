#include "joint/verdict.hpp"

#include <algorithm>

#include "core/median.hpp"
#include "core/tune.hpp"

namespace congeal {
namespace {

TUNE(kLeastSignificance, 3);
TUNE(kLeastScoreShare, 0.4);
TUNE(kMostPull, 0.3);

}  // namespace

bool Verdict::update(Stage& stage) {
  std::vector<Item>& items = stage.shard.items;
  std::vector<double> significances, scores;
  for (const Item& item : items) {
    if (!item.usable) continue;
    significances.push_back(item.agreement.significance);
    scores.push_back(item.agreement.score);
  }
  const int level = stage.table.samples.level();
  const double significance = median(significances), typical = median(scores);
  TRACE(" level %d z %.1f %.1f %.1f %.1f score %.2f %.2f %.2f %.2f\n", level, quantile(significances, 0), quantile(significances, 0.05), significance, quantile(significances, 1),quantile(scores, 0), quantile(scores, 0.05), typical, quantile(scores, 1));
  if (significance < significance_ && level != level_) return false;
  significance_ = significance, level_ = level;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Agreement& own = agreements_[i] = items[i].agreement;
    matched_[i] = items[i].usable && own.significance > kLeastSignificance && own.score > kLeastScoreShare * typical;
  }

  const bool enough = std::count(matched_.begin(), matched_.end(), true) >= 2;
  bool changed = false;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const bool member = enough ? matched_[i] : items[i].usable;
    changed |= member != items[i].member;
    items[i].member = member;
  }
  return changed;
}

void Verdict::report(const Shard& shard, const Precision&, std::optional<int> reference,
                     CongealResult& result) const {
  for (std::size_t i = 0; i < shard.items.size(); ++i) {
    const Item& item = shard.items[i];
    result.scores.push_back(agreements_[i].score);
    result.status.push_back(!item.usable                       ? Status::underconstrained
                            : !matched_[i] || (reference && !matched_[*reference])  ? Status::no_match
                            : item.descent.pull() > kMostPull ? Status::not_converged
                                                               : Status::ok);
  }
}

}  // namespace congeal
