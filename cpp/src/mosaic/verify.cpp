#include "mosaic/verify.hpp"

#include <algorithm>

#include "core/median.hpp"

namespace congeal::mosaics {
namespace {

// Of rival guesses, one wins if the others leave this many times as much unexplained.
constexpr double kClearlyWorse = 1.3;
// A guess whose score is lower on the coarsest level is given up there.
constexpr double kHopeless = 0.15;
// So many links show what is usual.
constexpr std::size_t kEnough = 100;

double shared_area(const Sheets& sheets, const Link& link) {
  const Bounds box = overlap(sheets[link.source], sheets[link.target], link.target_from_source);
  return box.sizes().tail<2>().prod();
}

}  // namespace

Link verify(const Sheets& sheets, const std::vector<Point>& positions, const Proposal& proposal,
            Model model) {
  const Sheet& source = sheets[proposal.source];
  const auto place = [&](const Link& link) {
    return map_point(link.target_from_source, source.centre());
  };
  const auto surprise = [&](const Link& link) {
    if (positions.empty()) return 0.0;
    return (place(link) - source.centre() - positions[link.source] + positions[link.target]).norm();
  };
  Links found;
  for (const Matrix& guess : proposal.guesses) {
    Link link = measure(sheets, {proposal.source, proposal.target, guess}, model, kHopeless);
    if (!link.ties.empty() && link.evidence > kToTry &&
        surprise(link) < 2 * leeway(source, sheets[link.target]))
      found.push_back(std::move(link));
  }
  double best = -1;
  for (const Link& link : found) best = std::max(best, link.score);
  const auto worse = [&](const Link& link) {
    return 1.01 - link.score > kClearlyWorse * (1.01 - best);
  };
  found.erase(std::remove_if(found.begin(), found.end(), worse), found.end());
  if (found.empty()) return {};
  const Link& nearest = *std::min_element(
      found.begin(), found.end(), [&](auto& a, auto& b) { return surprise(a) < surprise(b); });
  for (const Link& rival : found) {
    const bool distinct = (place(rival) - place(nearest)).norm() > kSamePlace;
    if (distinct && surprise(rival) < 2 * surprise(nearest) + kSamePlace) return {};
  }
  return nearest;
}

void Norm::add(const Sheets& sheets, const Link& link) {
  if (link.ties.empty() || misfits_.size() == kEnough) return;
  misfits_.push_back(link.misfit), areas_.push_back(shared_area(sheets, link));
  misfit_ = quantile(misfits_, 0.4), area_ = quantile(areas_, 0.4);
}

bool Norm::is_doubtful(const Sheets& sheets, const Link& link) const {
  return (link.score < 0.98 && link.misfit > 2 * misfit_) ||
         shared_area(sheets, link) > 2.5 * area_;
}

bool Norm::is_poor(const Link& link) const { return link.score < 0.9 && link.misfit > 6 * misfit_; }

bool Norm::is_mismatch(const Link& link) const {
  return link.score < 0.5 && link.misfit > 4 * misfit_;
}

}  // namespace congeal::mosaics
