#include "mosaic/assembly.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/median.hpp"
#include "mosaic/adjust.hpp"

namespace congeal::mosaics {
namespace {

// The evidence that a join needs, from all its overlaps.
constexpr double kToJoin = 7;
// A join must fix the shift to this many pixels in every direction.
constexpr double kLoosest = 0.5;
// Without positions, a poor link needs this many overlaps to agree, its own included.
constexpr int kWitnesses = 3;
// One overlap that speaks against a join outweighs this many that agree.
constexpr int kVeto = 4;
// A link is dropped if it misses the layout by this many times what others do.
constexpr double kManyTimesMiss = 6;
// An image takes part in so many failures, of one list of proposals, before it is given up.
constexpr int kMostFailures = 6;
// Proposals are measured this many at a time, whatever the number of threads.
constexpr std::size_t kBatch = 16;

void sort_by_strength(Proposals& proposals) {
  std::stable_sort(proposals.begin(), proposals.end(),
                   [](const Proposal& a, const Proposal& b) { return a.strength > b.strength; });
}

bool confirms(const Link& link) { return !link.ties.empty() && link.best_evidence > kToTry; }

}  // namespace

Assembly::Assembly(const Sheets& sheets, const std::vector<Point>& positions, Model model, Job& job)
    : sheets_(sheets), positions_(positions), model_(model), job_(job) {
  start_over();
}

void Assembly::start_over() {
  groups_ = {}, members_ = {}, largest_ = 1, bounds_ = {}, links_ = {}, norm_ = {}, seen_ = {};
  poses_.assign(sheets_.size(), Matrix::Identity());
  for (int i = 0; i < int(sheets_.size()); ++i) {
    groups_.push_back(i), members_.push_back({i});
    bounds_.push_back(sheets_[i].bounds(poses_[i]));
  }
}

std::vector<bool> Assembly::exposed() const {
  std::vector<unsigned> covered(sheets_.size());
  const auto cover = [&](int i, int other) {
    const auto corners = sheets_[i].corners();
    for (int k = 0; k < 4; ++k) {
      const Point middle = map_point(poses_[i], (corners[k] + corners[(k + 1) % 4]) / 2);
      const Point outside = middle + (middle - map_point(poses_[i], sheets_[i].centre())) / 4;
      covered[i] |= unsigned(bounds_[other].contains(outside)) << k;
    }
  };
  for (const auto& [a, b] : seen_) cover(a, b), cover(b, a);
  std::vector<bool> open;
  for (const unsigned edges : covered) open.push_back(edges != 0b1111);
  return open;
}

Links Assembly::verify_all(const Proposals& proposals) const {
  Links links(proposals.size());
  job_.parallel_for(links.size(), 1e5, [&](std::ptrdiff_t k) {
    links[k] = verify(sheets_, positions_, proposals[k], model_);
  });
  return links;
}

Links Assembly::measure_all(Links links) const {
  job_.parallel_for(links.size(), 1e5,
                    [&](std::ptrdiff_t k) { links[k] = measure(sheets_, links[k], model_); });
  return links;
}

// What takes the group of the link's source to where the link has it, in the plane of the target's.
Matrix Assembly::move_for(const Link& link) const {
  return poses_[link.target] * link.target_from_source * poses_[link.source].inverse();
}

// Guesses for the other pairs that would overlap if a link joined its two groups.
Links Assembly::implied_by(const Link& link) const {
  const bool forward =
      members_[groups_[link.source]].size() <= members_[groups_[link.target]].size();
  const Matrix move = forward ? move_for(link) : move_for(link).inverse().eval();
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

bool Assembly::try_join(const Link& link) {
  const Links guesses = implied_by(link);
  Links others = measure_all(guesses);
  double support = link.evidence * link.evidence;
  Eigen::Matrix2d information = link.information();
  int agree = 1, belie = 0;
  for (std::size_t k = 0; k < others.size(); ++k) {
    Link& other = others[k];
    if (confirms(other) && miss(other, guesses[k].target_from_source) < kSamePlace) {
      support += other.evidence * other.evidence, information += other.information();
      agree += other.evidence > kToTry;
    } else {
      other.ties.clear();
    }
    belie += norm_.is_mismatch(other);
  }
  if (support < kToJoin * kToJoin || kVeto * belie >= agree || uncertainty(information) > kLoosest)
    return false;
  if (positions_.empty() && norm_.is_poor(link) && agree < kWitnesses) return false;
  merge(link), keep(link);
  for (Link& other : others) {
    if (model_ == Model::translation || !other.ties.empty()) keep(std::move(other));
  }
  return true;
}

void Assembly::merge(const Link& link) {
  int from = groups_[link.source], to = groups_[link.target];
  Matrix move = move_for(link);
  if (members_[from].size() > members_[to].size())
    std::swap(from, to), move = move.inverse().eval();
  for (const int i : members_[from]) {
    groups_[i] = to, members_[to].push_back(i);
    poses_[i] = move * poses_[i], bounds_[i] = sheets_[i].bounds(poses_[i]);
  }
  members_[from].clear();
  largest_ = std::max(largest_, members_[to].size());
}

void Assembly::keep(Link link) {
  seen_.insert(std::minmax(link.source, link.target));
  if (confirms(link)) links_.push_back(std::move(link));
}

bool Assembly::join_tiles(Proposals proposals, std::size_t most) {
  sort_by_strength(proposals);
  proposals.resize(std::min(proposals.size(), most));
  const std::size_t before = links_.size();
  std::vector<int> failures(sheets_.size());
  Links doubtful;
  for (auto next = proposals.begin(); next != proposals.end();) {
    Proposals batch;
    for (; next != proposals.end() && batch.size() < kBatch; ++next) {
      if (groups_[next->source] != groups_[next->target] &&
          std::max(failures[next->source], failures[next->target]) < kMostFailures)
        batch.push_back(*next);
    }
    Links found = verify_all(batch);
    for (const Link& link : found) norm_.add(sheets_, link);
    for (std::size_t k = 0; k < batch.size(); ++k) {
      const int source = batch[k].source, target = batch[k].target;
      if (groups_[source] == groups_[target]) continue;
      if (!found[k].ties.empty() && norm_.is_doubtful(sheets_, found[k])) {
        doubtful.push_back(std::move(found[k]));
      } else if (found[k].ties.empty() || !try_join(found[k])) {
        ++failures[source], ++failures[target];
      }
    }
  }
  // By now most tiles have neighbours, which can speak against a wrong link.
  std::stable_sort(doubtful.begin(), doubtful.end(),
                   [](const Link& a, const Link& b) { return a.score > b.score; });
  for (const Link& link : doubtful) {
    if (groups_[link.source] != groups_[link.target] &&
        std::max(failures[link.source], failures[link.target]) < kMostFailures && !try_join(link))
      ++failures[link.source], ++failures[link.target];
  }
  return links_.size() > before;
}

void Assembly::join_views(Proposals proposals) {
  sort_by_strength(proposals);
  for (Link& link : verify_all(proposals)) {
    if (link.evidence < kToJoin) continue;
    if (groups_[link.source] != groups_[link.target]) merge(link);
    keep(std::move(link));
  }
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
  const double most = std::max(kSamePlace, kManyTimesMiss * median(misses));
  Links kept;
  for (std::size_t k = 0; k < links_.size(); ++k) {
    if (misses[k] <= most) kept.push_back(std::move(links_[k]));
  }
  links_ = std::move(kept);
}

}  // namespace congeal::mosaics
