#include "joint/verdict.hpp"

#include <algorithm>
#include <functional>

#include "core/median.hpp"

namespace congeal {
namespace {

// Distinct objects of one kind, such as digits or faces, each agree little more than chance allows.
// Such a set holds together if it agreed before any fitting, by so many standard deviations, and
// ends with a fair score; or if it ends with a score that only blobs reach by chance.
constexpr double kAlikeAtStart = 3, kFairScore = 0.38, kHighScore = 0.65, kHighScoreEvidence = 2.5;
// An item matches if it has these shares of a typical item's score and evidence.
constexpr double kLeastScoreShare = 0.45, kLeastEvidenceShare = 0.25;
// Scans of which a quarter score above the first are of one subject, and need the second share of
// it.
constexpr double kOneSubject = 0.8, kLeastRepeatShare = 0.72;
// A low score is put down to noise if the item has this share of a good item's detail.
constexpr double kLeastSlopeShare = 0.7;
// In the last level's pixels.
constexpr double kMostPull = 0.5;
// Stripes agree this well, though along them they offer no evidence.
constexpr double kStripeScore = 0.5;

// The quantile of a measure of the usable items' agreements. The measure may be NaN to leave one
// out.
template <class Measure>
double over(const std::vector<Item>& items, Measure measure, double share = 0.5) {
  std::vector<double> values;
  for (const Item& item : items) {
    if (item.usable) values.push_back(std::invoke(measure, item.agreement));
  }
  return quantile(std::move(values), share);
}

}  // namespace

void Verdict::meet(const std::vector<Item>& items) {
  const double significance = over(items, &Agreement::significance);
  // Each pair of items is counted from both sides, and beyond some dozens a faint likeness that
  // all photographs share would pass.
  alike_at_start_ =
      significance * std::sqrt(std::min<double>(items.size(), 40) / 2) > kAlikeAtStart;
}

bool Verdict::update(std::vector<Item>& items, int level) {
  double score = over(items, &Agreement::score), evidence = over(items, &Agreement::evidence);
  most_agree_ |= evidence > kBeyondChance || (alike_at_start_ && score > kFairScore) ||
                 (score > kHighScore && evidence > kHighScoreEvidence);
  const auto certain = [](const Agreement& own) { return own.evidence() > 1.5 * kBeyondChance; };
  const bool some_agree = std::count_if(items.begin(), items.end(), [&](const Item& item) {
                            return certain(item.agreement);
                          }) >= 2;
  coherent_ |= most_agree_ || some_agree;
  if (some_agree && !most_agree_) {  // Then those are the typical ones.
    score = over(items, [&](const Agreement& own) { return certain(own) ? own.score : NAN; });
    evidence = HUGE_VAL;
  }

  const double significance = over(items, &Agreement::significance, 0.75);
  if (significance >= significance_ || level == level_) {
    significance_ = significance, level_ = level;
    const double slope = over(items, &Agreement::slope, 0.75);
    const double good = over(items, &Agreement::score, 0.75);
    const double least =
        of_scans_ && good > kOneSubject ? kLeastRepeatShare * good : kLeastScoreShare * score;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Agreement& own = agreements_[i] = items[i].agreement;
      const bool just_noisy =
          own.slope > kLeastSlopeShare * slope && own.evidence() > kBeyondChance;
      matched_[i] = (just_noisy || own.score > std::max(least, 0.0)) &&
                    own.evidence() > std::min(kLeastEvidenceShare * evidence, kBeyondChance);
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
  if (!constrained && (matched || agreements_[index].score > kStripeScore))
    return Status::underconstrained;
  if (!matched) return Status::no_match;
  return item.descent.pull() > kMostPull ? Status::not_converged : Status::ok;
}

void Verdict::report(const std::vector<Item>& items, bool constrained, std::optional<int> reference,
                     CongealResult& result) const {
  // If the reference is misplaced, so is everything in its frame.
  const bool framed =
      !reference || status(items[*reference], *reference, constrained) == Status::ok;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Status own = status(items[i], i, constrained);
    result.status.push_back(own == Status::ok && !framed ? Status::no_match : own);
    result.scores.push_back(agreements_[i].score);
  }
}

}  // namespace congeal
