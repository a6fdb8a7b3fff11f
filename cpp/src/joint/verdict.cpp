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
// Edges are sharper, so that objects of a kind agree in less of them, but more surely.
constexpr double kAlikeInEdges = 6, kFairInEdges = 0.15;
// A fit finds more of them in common by chance, too.
constexpr double kChanceInEdges = 8;
// An item matches if it has these shares of a typical item's score and evidence.
constexpr double kLeastScoreShare = 0.45, kLeastEvidenceShare = 0.25;
// Scans of which a quarter score above the first are of one subject, and need the second share of
// it.
constexpr double kOneSubject = 0.8, kLeastRepeatShare = 0.77;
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

bool matches(const Agreement& own, const Funnel::Standard& standard) {
  const bool just_noisy = own.slope > standard.least_slope && own.evidence() > kBeyondChance;
  return (just_noisy || own.score > standard.least_score) &&
         own.evidence() > standard.least_evidence;
}

}  // namespace

void Verdict::meet(const std::vector<Item>& items) {
  const double significance = over(items, &Agreement::significance);
  // Each pair of items is counted from both sides, and beyond some dozens a faint likeness that
  // all photographs share would pass.
  alike_at_start_ = significance * std::sqrt(std::min<double>(items.size(), 40) / 2) >
                    (of_edges_ ? kAlikeInEdges : kAlikeAtStart);
}

bool Verdict::update(std::vector<Item>& items, int step) {
  double score = over(items, &Agreement::score), evidence = over(items, &Agreement::evidence);
  const double chance = of_edges_ ? kChanceInEdges : kBeyondChance;
  most_agree_ |= evidence > chance ||
                 (alike_at_start_ && score > (of_edges_ ? kFairInEdges : kFairScore)) ||
                 (score > kHighScore && evidence > kHighScoreEvidence);
  const auto certain = [&](const Agreement& own) { return own.evidence() > 1.5 * chance; };
  const bool some_agree = std::count_if(items.begin(), items.end(), [&](const Item& item) {
                            return certain(item.agreement);
                          }) >= 2;
  standard_.coherent |= most_agree_ || some_agree;
  if (some_agree && !most_agree_) {  // Then those are the typical ones.
    score = over(items, [&](const Agreement& own) { return certain(own) ? own.score : NAN; });
    evidence = HUGE_VAL;
  }

  const double significance = over(items, &Agreement::significance, 0.75);
  if (significance >= significance_) {
    significance_ = significance;
    const double good = over(items, &Agreement::score, 0.75);
    const double least =
        of_scans_ && good > kOneSubject ? kLeastRepeatShare * good : kLeastScoreShare * score;
    standard_.step = step, standard_.score = score, standard_.evidence = evidence;
    standard_.least_score = std::max(least, 0.0);
    standard_.least_evidence = std::min(kLeastEvidenceShare * evidence, kBeyondChance);
    standard_.least_slope = kLeastSlopeShare * over(items, &Agreement::slope, 0.75);
    for (std::size_t i = 0; i < items.size(); ++i) agreements_[i] = items[i].agreement;
  }

  const auto matched = [&](const Agreement& own) { return matches(own, standard_); };
  const bool selective =
      coherent() && std::count_if(agreements_.begin(), agreements_.end(), matched) >= 2;
  bool changed = false;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const bool member = selective ? matched(agreements_[i]) : items[i].usable;
    changed |= member != items[i].member;
    items[i].member = member;
  }
  return changed;
}

Status status_of(const Item& item, const Agreement& agreement, const Funnel::Standard& standard) {
  const bool matched = standard.coherent && matches(agreement, standard);
  if (!item.usable) return Status::underconstrained;
  if (!standard.constrained && (matched || agreement.score > kStripeScore))
    return Status::underconstrained;
  if (!matched) return Status::no_match;
  return item.descent.pull() > kMostPull ? Status::not_converged : Status::ok;
}

void Verdict::report(const std::vector<Item>& items, bool constrained, std::optional<int> reference,
                     CongealResult& result) const {
  Funnel::Standard& standard = result.funnel.standard = standard_;
  standard.constrained = constrained;
  const auto status = [&](std::size_t i) { return status_of(items[i], agreements_[i], standard); };
  // If the reference is misplaced, so is everything in its frame.
  const bool framed = !reference || status(*reference) == Status::ok;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Status own = status(i);
    result.status.push_back(own == Status::ok && !framed ? Status::no_match : own);
    result.scores.push_back(agreements_[i].score);
  }
  standard.coherent &= framed;
}

}  // namespace congeal
