#include "joint/verdict.hpp"

#include <algorithm>

#include "core/median.hpp"
#include "core/tune.hpp"

namespace congeal {
namespace {

// In a coherent set, an item matches if it has this significance and this share of a typical score.
TUNE(kLeastSignificance, 2.5);
TUNE(kLeastScoreShare, 0.5);
// In the last level's pixels.
TUNE(kMostPull, 0.5);
// Stripes agree this well, though along them they offer no evidence.
constexpr double kStripeScore = 0.5;

// How far the evidence exceeds what congealing makes of unrelated photographs. They reach 8, or
// up to 11 if large, but then with a low score.
double margin(const Agreement& agreement) {
  return agreement.evidence() / (8 + 5 * std::clamp(1 - 2 * agreement.score, 0.0, 1.0));
}

}  // namespace

bool Verdict::update(std::vector<Item>& items, int level) {
  std::vector<double> significances, margins, scores;
  for (const Item& item : items) {
    if (!item.usable) continue;
    significances.push_back(item.agreement.significance);
    margins.push_back(margin(item.agreement));
    if (margins.back() > 1) scores.push_back(item.agreement.score);
  }
  // Either most items agree, or a few do beyond all doubt.
  coherent_ |= median(margins) > 1 || std::count_if(margins.begin(), margins.end(), [](double m) { return m > 2; }) >= 2;
  const double significance = quantile(significances, 0.75), typical = scores.empty() ? 0 : median(scores);
  TRACE(" level %d z %.1f margin %.2f typical %.2f\n", level, significance, median(margins), typical);
  if (significance >= significance_ || level == level_) {
    significance_ = significance, level_ = level;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Agreement& own = agreements_[i] = items[i].agreement;
      matched_[i] = own.significance > kLeastSignificance && own.score > kLeastScoreShare * typical;
    }
  }

  const bool selective = coherent_ && std::count(matched_.begin(), matched_.end(), true) >= 2;
  bool changed = false;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const bool member = selective ? matched_[i] : items[i].usable;
    changed |= member != items[i].member;
    items[i].member = member;
  }
  return changed;
}

Status Verdict::status(const Item& item, std::size_t index, bool constrained) const {
  const bool matched = coherent_ && matched_[index];
  if (!item.usable) return Status::underconstrained;
  if (!constrained && (matched || agreements_[index].score > kStripeScore)) return Status::underconstrained;
  if (!matched) return Status::no_match;
  return item.descent.pull() > kMostPull ? Status::not_converged : Status::ok;
}

void Verdict::report(const std::vector<Item>& items, bool constrained, std::optional<int> reference,
                     CongealResult& result) const {
  // If the reference is misplaced, so is everything in its frame.
  const bool framed = !reference || status(items[*reference], *reference, constrained) == Status::ok;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Status own = status(items[i], i, constrained);
    result.status.push_back(own == Status::ok && !framed ? Status::no_match : own);
    result.scores.push_back(agreements_[i].score);
  }
}

}  // namespace congeal
