#include "congeal/hash_index.hpp"

#include <mutex>
#include <thread>

#include "landmarks/evidence.hpp"
#include "landmarks/exhaustive.hpp"
#include "landmarks/methods.hpp"
#include "landmarks/verdict.hpp"
#include "spatial/rows.hpp"

namespace congeal::points {
namespace {

using namespace landmarks;

constexpr int kFewestPairs = 3;  // Fewer do not fix a pose.
// Labels that few points share are keys by themselves, and leave so few pairs that the best subset
// is found exactly in less time than frames would take.
constexpr std::ptrdiff_t kMostExactCandidates = 2048, kMostExactPartners = 64;
constexpr double kExactWork = 2e6;
// Most sets hold no hit, so each gets a short search, unless that tried too few bases to tell.
constexpr double kShortWork = 5e6, kShortWorkPerPoint = 1e4;
constexpr int kEnoughBases = 8;

/// Chance matches about 5 points and a share of the rest, so a small site must be more nearly
/// whole.
int usual_fewest(int size) { return std::max(kFewestPairs, std::min(size / 3 + 5, size - 1)); }

/// A set, and its frames. Those cost several times as much, and rare labels make them needless.
class Indexed {
 public:
  explicit Indexed(const PointsView& view) : set(view, Model::rigid) {}

  /// Made by the first call.
  const Frames& frames(double tolerance, Job& job) const {
    const std::lock_guard lock(mutex_);
    if (!frames_) frames_.emplace(set, tolerance, job);
    return *frames_;
  }

  const Set set;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Frames> frames_;
};

/// The best match, and whether the search can be trusted to have found it.
std::pair<Match, bool> best_match(const Problem& problem, const Indexed& target, int fewest,
                                  Meter& meter, Job& job) {
  Search search(problem, {1, fewest}, 0, meter);
  if (problem.most_pairs <= kMostExhaustivePairs && problem.candidates <= kMostExactCandidates &&
      problem.candidates <= kMostExactPartners * problem.most_pairs) {
    meter.allow(kExactWork);
    Match match = largest_subset(problem, fewest, meter);
    if (meter.running()) return {std::move(match), true};
    search.offer(std::move(match));
  }
  const Frames& frames = target.frames(problem.tolerance, job);
  double work = kShortWork + kShortWorkPerPoint * problem.target.size();
  do {
    meter.allow(work);
    search_by_hashing(search, frames);
  } while (search.covered < kEnoughBases && !meter.running() &&
           (work *= 3) < 2 * budget_for(problem));
  const bool trusted = meter.running() || 2 * search.covered >= kEnoughBases;
  meter.allow(budget_for(problem));
  challenge(search);
  return {search.best(), trusted && !meter.late()};
}

}  // namespace

struct HashIndex::State {
  double tolerance;
  std::mutex mutex;
  std::vector<std::unique_ptr<const Indexed>> sets;
  bool labelled = false;

  /// Call with the mutex held.
  void check(const PointsView& view) const {
    if (sets.empty()) return;
    require(view.dims == sets[0]->set.dims(), "points are ", view.dims, "-D but the index is ",
            sets[0]->set.dims(), "-D");
    require(bool(view.labels) == labelled, labelled
                                               ? "labels are needed, as the index has them"
                                               : "labels cannot be given, as the index has none");
  }
};

HashIndex::HashIndex(double tolerance) : state_(std::make_unique<State>()) {
  require(tolerance > 0 && std::isfinite(tolerance), "tolerance must be a positive number");
  state_->tolerance = tolerance;
}

HashIndex::HashIndex(HashIndex&&) noexcept = default;
HashIndex& HashIndex::operator=(HashIndex&&) noexcept = default;
HashIndex::~HashIndex() = default;

int HashIndex::add(const PointsView& points, const Execution& execution) {
  check_view(points, "points");
  Job job(execution);
  auto indexed = std::make_unique<const Indexed>(points);
  if (!points.labels) indexed->frames(state_->tolerance, job);
  const std::lock_guard lock(state_->mutex);
  state_->check(points);
  state_->labelled = points.labels;
  state_->sets.push_back(std::move(indexed));
  return int(state_->sets.size()) - 1;
}

int HashIndex::size() const {
  const std::lock_guard lock(state_->mutex);
  return int(state_->sets.size());
}

Hits HashIndex::query(const PointsView& points, const QueryOptions& options) const {
  check_view(points, "points");
  require(options.min_matched == 0 || options.min_matched >= kFewestPairs,
          "min_matched must be at least ", kFewestPairs, ", since fewer pairs do not fix a pose");
  const Deadline deadline(options.time_limit);
  std::vector<const Indexed*> sets;
  {
    const std::lock_guard lock(state_->mutex);
    state_->check(points);
    for (const auto& indexed : state_->sets) sets.push_back(indexed.get());
  }
  Job job(options.execution);
  const Indexed query(points);
  require(query.set.size() >= kFewestPairs, "points must hold at least ", kFewestPairs,
          " distinct, finite rows, not ", query.set.size());

  std::vector<Hit> hits(sets.size());
  std::vector<char> finished(sets.size(), true);
  // Ctrl-C must reach the caller's thread in the middle of a large set too.
  const Execution polling{1, [&job, caller = std::this_thread::get_id()](double) {
                            if (std::this_thread::get_id() == caller) job.reach(0);
                          }};
  const auto search = [&](std::ptrdiff_t k) {
    // The smaller of two sets is sought in the larger.
    const bool swapped = sets[k]->set.size() < query.set.size();
    const Indexed &smaller = swapped ? *sets[k] : query, &larger = swapped ? query : *sets[k];
    const Problem problem(smaller.set, larger.set, Model::rigid, state_->tolerance);
    const int fewest = options.min_matched ? options.min_matched : usual_fewest(smaller.set.size());
    if (problem.most_pairs < fewest || !(finished[k] = !deadline.passed())) return;
    Job own(polling);
    Meter meter(1, &own, deadline);
    const auto [match, trusted] = best_match(problem, larger, fewest, meter, own);
    finished[k] = trusted;
    if (!match.size()) return;
    hits[k] = {problem.report(match, swapped), int(k)};
    hits[k].status = weigh(problem, match, double(sets.size()));
    hits[k].method = Method::hashing;
  };
  constexpr double kPixelsPerSet = 6e3;
  job.parallel_for(sets.size(), kPixelsPerSet, search, Job::Counts::yes);

  Hits result;
  for (int k = 0; k < int(sets.size()); ++k) {
    if (hits[k].transform) result.hits.push_back(std::move(hits[k]));
    if (!finished[k]) result.unfinished.push_back(k);
  }
  std::stable_sort(result.hits.begin(), result.hits.end(), ranks_before);
  job.reach(1);
  return result;
}

}  // namespace congeal::points
