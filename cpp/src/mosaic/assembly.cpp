#include "mosaic/assembly.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/median.hpp"
#include "mosaic/adjust.hpp"

namespace congeal::mosaics {
namespace {

// The evidence that a join needs, from all its overlaps; that its first link needs; and that an
// overlap needs, along any direction, if it lies where the layout predicts.
constexpr double kToJoin = 7, kToTry = 4, kToConfirm = 4;
// A join must fix the shift to this many pixels in every direction.
constexpr double kLoosest = 0.5;
// An overlap belies a join if it has a lower score than this, and this many times the misfit that
// noise leaves.
constexpr double kLowScore = 0.5, kManyTimesNoise = 4;
// Of rival guesses, one wins if the others leave this many times as much unexplained.
constexpr double kClearlyWorse = 1.3;
// A link may miss the layout by this many pixels, or by this many times what others do.
constexpr double kMostMiss = 1.5, kManyTimesMiss = 6;
// An image takes part in so many failures, of one list of proposals, before it is given up.
constexpr int kMostFailures = 6;
// Proposals are measured this many at a time, whatever the number of threads.
constexpr std::size_t kBatch = 16;

void sort_by_strength(Proposals& proposals) {
  std::stable_sort(proposals.begin(), proposals.end(),
                   [](const Proposal& a, const Proposal& b) { return a.strength > b.strength; });
}

bool confirms(const Link& link) { return !link.ties.empty() && link.best_evidence > kToConfirm; }

}  // namespace

Assembly::Assembly(const Sheets& sheets, const std::vector<Point>& positions, Model model, Job& job)
    : sheets_(sheets),
      positions_(positions),
      model_(model),
      job_(job),
      poses_(sheets.size(), Matrix::Identity()) {
  for (int i = 0; i < int(sheets.size()); ++i) {
    groups_.push_back(i), members_.push_back({i});
    bounds_.push_back(sheets[i].bounds(poses_[i]));
  }
}

// The best of the guesses, measured; with no evidence if a repeated pattern leaves the choice open.
Link Assembly::verify(const Proposal& proposal) const {
  const Sheet& source = sheets_[proposal.source];
  const auto place = [&](const Link& link) {
    return map_point(link.target_from_source, source.centre());
  };
  const auto surprise = [&](const Link& link) {
    if (positions_.empty()) return 0.0;
    return (place(link) - source.centre() - positions_[link.source] + positions_[link.target])
        .norm();
  };
  Links found;
  for (const Matrix& guess : proposal.guesses) {
    Link link = measure(sheets_, {proposal.source, proposal.target, guess}, model_);
    if (!link.ties.empty() && link.evidence > kToTry &&
        surprise(link) < 2 * leeway(source, sheets_[link.target]))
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
    const bool distinct = (place(rival) - place(nearest)).norm() > kMostMiss;
    if (distinct && surprise(rival) < 2 * surprise(nearest) + kMostMiss) return {};
  }
  return nearest;
}

// Measures predicted links. One that strays from its prediction is left with no ties.
Links Assembly::measure_all(Links links) const {
  job_.parallel_for(links.size(), 1e5, [&](std::ptrdiff_t k) {
    links[k] = measure(sheets_, links[k], model_);
  });
  return links;
}

// Guesses for the other pairs that would overlap if a link joined its two groups.
Links Assembly::implied_by(const Link& link) const {
  const bool forward = members_[groups_[link.source]].size() <= members_[groups_[link.target]].size();
  Matrix move = poses_[link.target] * link.target_from_source * poses_[link.source].inverse();
  if (!forward) move = move.inverse().eval();
  Links guesses;
  for (const int i : members_[groups_[forward ? link.source : link.target]]) {
    const Matrix pose = move * poses_[i];
    const Bounds box = sheets_[i].bounds(pose);
    for (const int j : members_[groups_[forward ? link.target : link.source]]) {
      if (box.intersects(bounds_[j]) && std::minmax(i, j) != std::minmax(link.source, link.target))
        guesses.push_back({i, j, poses_[j].inverse() * pose});
    }
  }
  return guesses;
}

bool Assembly::try_join(const Link& link, double noise) {
  const Links guesses = implied_by(link);
  Links others = measure_all(guesses);
  double support = link.evidence * link.evidence;
  Eigen::Matrix2d information = link.information();
  int agree = 1, belie = 0;
  for (std::size_t k = 0; k < others.size(); ++k) {
    Link& other = others[k];
    if (confirms(other) && miss(other, guesses[k].target_from_source) < kMostMiss) {
      support += other.evidence * other.evidence, information += other.information();
      agree += other.evidence > kToTry;
    } else {
      other.ties.clear();
    }
    belie += other.score < kLowScore && other.misfit > kManyTimesNoise * noise;
  }
  if (support < kToJoin * kToJoin || 2 * belie >= agree || uncertainty(information) > kLoosest)
    return false;
  merge(link), keep(link);
  for (Link& other : others) {
    if (model_ == Model::translation || !other.ties.empty()) keep(std::move(other));
  }
  return true;
}

void Assembly::merge(const Link& link) {
  int from = groups_[link.source], to = groups_[link.target];
  Matrix move = poses_[link.target] * link.target_from_source * poses_[link.source].inverse();
  if (members_[from].size() > members_[to].size()) std::swap(from, to), move = move.inverse().eval();
  for (const int i : members_[from]) {
    groups_[i] = to, members_[to].push_back(i);
    poses_[i] = move * poses_[i], bounds_[i] = sheets_[i].bounds(poses_[i]);
  }
  members_[from].clear();
}

void Assembly::keep(Link link) {
  seen_.insert(std::minmax(link.source, link.target));
  if (confirms(link)) links_.push_back(std::move(link));
}

bool Assembly::join_tiles(Proposals proposals) {
  sort_by_strength(proposals);
  const std::size_t before = links_.size();
  std::vector<int> failures(sheets_.size());
  for (auto next = proposals.begin(); next != proposals.end();) {
    Proposals batch;
    for (; next != proposals.end() && batch.size() < kBatch; ++next) {
      if (groups_[next->source] != groups_[next->target] &&
          std::max(failures[next->source], failures[next->target]) < kMostFailures)
        batch.push_back(*next);
    }
    Links found(batch.size());
    job_.parallel_for(batch.size(), 1e5, [&](std::ptrdiff_t k) { found[k] = verify(batch[k]); });

    constexpr std::size_t kEnough = 200;
    std::vector<double> misfits;
    for (std::size_t k = 0; k < std::min(links_.size(), kEnough); ++k)
      misfits.push_back(links_[k].misfit);
    for (const Link& link : found) misfits.push_back(link.ties.empty() ? NAN : link.misfit);
    const double noise = median(std::move(misfits));
    for (std::size_t k = 0; k < batch.size(); ++k) {
      const int source = batch[k].source, target = batch[k].target;
      if (groups_[source] == groups_[target]) continue;
      if (found[k].ties.empty() || !try_join(found[k], noise)) ++failures[source], ++failures[target];
    }
  }
  return links_.size() > before;
}

bool Assembly::join_views(Proposals proposals) {
  sort_by_strength(proposals);
  Links found(proposals.size());
  job_.parallel_for(found.size(), 1e6, [&](std::ptrdiff_t k) { found[k] = verify(proposals[k]); });
  const std::size_t before = links_.size();
  for (Link& link : found) {
    if (link.evidence < kToJoin) continue;
    if (groups_[link.source] != groups_[link.target]) merge(link);
    keep(std::move(link));
  }
  return links_.size() > before;
}

void Assembly::adjust_groups() {
  std::map<int, Links> by_group;
  for (const Link& link : links_) by_group[groups_[link.source]].push_back(link);
  for (const auto& [group, links] : by_group) adjust(sheets_, links, group, model_, poses_, job_);
  for (std::size_t i = 0; i < sheets_.size(); ++i) bounds_[i] = sheets_[i].bounds(poses_[i]);
}

void Assembly::settle() {
  const auto between = [&](int source, int target) -> Matrix {
    return poses_[target].inverse() * poses_[source];
  };
  adjust_groups();
  Links guesses;
  for (const auto& [source, target] : meeting(bounds_)) {
    if (groups_[source] == groups_[target] && !seen_.count({source, target}))
      guesses.push_back({source, target, between(source, target)});
  }
  const std::size_t before = links_.size();
  for (Link& link : measure_all(std::move(guesses))) keep(std::move(link));
  if (links_.size() > before) adjust_groups();

  std::vector<double> misses;
  for (const Link& link : links_) misses.push_back(miss(link, between(link.source, link.target)));
  const double most = std::max(kMostMiss, kManyTimesMiss * median(misses));
  Links kept;
  for (std::size_t k = 0; k < links_.size(); ++k) {
    if (misses[k] <= most) kept.push_back(std::move(links_[k]));
  }
  links_ = std::move(kept);
}

}  // namespace congeal::mosaics
