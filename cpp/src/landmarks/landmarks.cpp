#include "landmarks/landmarks.hpp"

#include "core/median.hpp"
#include "landmarks/evidence.hpp"
#include "landmarks/exhaustive.hpp"
#include "landmarks/methods.hpp"
#include "landmarks/verdict.hpp"

namespace congeal::points {
namespace {

using namespace landmarks;

// Sizes are in candidates: the pairs of points that the labels allow.
constexpr std::ptrdiff_t kMostExhaustive = 4096, kMostAutoClique = 2500;
// If a derived tolerance finds nothing among few candidates, these multiples of it are tried:
// chance may outnumber a few exact pairs, and noise may pass it.
constexpr std::ptrdiff_t kMostRetried = 2500;
constexpr double kTolerances[] = {1, 0.125, 2};
constexpr std::ptrdiff_t kMostLoosened = 256;  // Among more, an exact search at twice it is slow.

constexpr double kExhaustiveWork = 2e9, kFirstGuessWork = 1e6;

/// Both sets, the smaller as the source: its points are the likelier to have partners.
struct Sets {
  Sets(const PointsView& source, const PointsView& target, Model model, bool may_swap)
      : first(source, model, &target),
        second(target, model, &source),
        swapped(may_swap && model != Model::similarity && first.size() > second.size()) {}

  Problem problem(const RegisterOptions& options) const {
    return {swapped ? second : first, swapped ? first : second, options.model, options.tolerance};
  }

  Set first, second;
  bool swapped;
};

Method method_for(const Problem& problem, const RegisterOptions& options) {
  const bool similar = options.model == Model::similarity;
  const Method method = options.method;
  if (method == Method::exhaustive) {
    require(problem.candidates <= kMostExhaustive && problem.most_pairs <= kMostExhaustivePairs,
            "the method \"exhaustive\" takes up to ", kMostExhaustive, " possible pairs, of which ",
            kMostExhaustivePairs, " at once, but these sets have ", problem.candidates, " and ",
            problem.most_pairs, "; give labels or fewer points, or use the method \"auto\"");
    require(options.size <= problem.most_pairs, "size is ", options.size,
            ", but these sets have at most ", problem.most_pairs, " pairs");
  }
  if (method != Method::automatic) return method;
  if (similar) return Method::ransac;
  return problem.candidates <= kMostAutoClique ? Method::clique : Method::hashing;
}

bool has_bases(const Problem& problem) {
  return std::min(problem.source.size(), problem.target.size()) >= 3;
}

bool search_exhaustively(Search& search, const RegisterOptions& options, Job& job) {
  Meter& meter = search.meter;
  if (options.time_limit > 0 && !options.size && has_bases(search.problem)) {
    meter.allow(kFirstGuessWork);  // So that there is a best guess if time runs out.
    search_by_sampling(search, job);
  }
  meter.allow(options.time_limit > 0 ? INFINITY : kExhaustiveWork);
  search.offer(options.size ? closest_subset(search.problem, options.size, meter)
                            : largest_subset(search.problem, search.best().size(), meter));
  require(meter.running() || meter.late(),
          "these sets have too many subsets for the method \"exhaustive\"; give labels, fewer "
          "points, a smaller tolerance or a time_limit, or use the method \"auto\"");
  ++search.covered;
  return !meter.late();
}

/// Returns whether the best match is proved to be so.
bool propose(Search& search, Method method, const RegisterOptions& options, Job& job) {
  const Problem& problem = search.problem;
  if (method == Method::exhaustive) return search_exhaustively(search, options, job);
  if (method == Method::clique) {
    return search_by_clique(search, options.method == method, job);
  }
  if (!has_bases(problem)) {
    search.offer(largest_subset(problem, 1, search.meter));
    ++search.covered;
  } else if (method == Method::ransac) {
    search_by_sampling(search, job);
  } else if (problem.model == Model::similarity) {
    search_by_votes(search, nullptr, job);
  } else {
    const Frames frames(problem.target, problem.tolerance, job);
    method == Method::hough ? search_by_votes(search, &frames, job)
                            : search_by_hashing(search, frames);
  }
  return false;
}

/// One search at the problem's tolerance, and its verdict.
Registration attempt(Problem problem, bool swapped, Method method, const RegisterOptions& options,
                     double effort, Job& job, const Deadline& deadline) {
  Meter meter(effort * budget_for(problem), &job, deadline);
  Search search(problem, {}, options.seed, meter);
  bool optimal = propose(search, method, options, job);

  // The matches are judged at the tolerance that the best one calls for.
  Problem tuned = problem;
  Match best = search.best();
  if (options.size) {
    const double worst = std::sqrt(quantile(problem.squares(best), 1));
    if (worst > tuned.tolerance) tuned.tolerance = std::nextafter(worst * (1 + 1e-12), INFINITY);
  } else if (!deadline.passed()) {
    best = tuned.retune(best);
    if (weigh(tuned, best) == Status::no_match)
      best = search.best(), tuned.tolerance = problem.tolerance;
  }
  Search judged(tuned, {}, options.seed, meter);
  judged.offer(best);
  if (tuned.tolerance == problem.tolerance) {
    for (const Match& match : search.matches()) judged.offer(match);
  } else if (optimal && !options.size &&
             (tuned.tolerance > problem.tolerance || best.size() != search.best().size())) {
    optimal = propose(judged, method, options, job);
  }
  // A match that chance explains seldom leads to one that it does not.
  meter.allow(budget_for(problem) * (judged.significant() ? 1 : effort / 10));
  Status status = verdict(judged);
  if (status == Status::no_match && !search.covered && !search.settled())
    status = Status::not_converged;

  if (options.size && status == Status::ok &&
      !(disagreement(tuned, best, judged.best().pose) <= tuned.tolerance)) {
    status = Status::no_match;  // The sets match, but not at the pose of this subset.
  }

  Registration result = tuned.report(options.size ? best : judged.best(), swapped);
  result.status = deadline.passed() ? Status::time_limit : status;
  result.method = method, result.optimal = optimal;
  return result;
}

}  // namespace

Registration register_landmarks(const PointsView& source, const PointsView& target,
                                const RegisterOptions& options, double effort, Job& job,
                                const Deadline& deadline) {
  const Sets sets(source, target, options.model, true);
  const Problem first = sets.problem(options);
  const Method method = method_for(first, options);
  const bool retries = first.derived && !options.size && first.candidates <= kMostRetried;
  std::optional<Registration> result;
  for (const double multiple : kTolerances) {
    Problem problem = first;
    problem.tolerance *= multiple;
    if (multiple > 1 && method == Method::exhaustive && first.candidates > kMostLoosened) break;
    Registration found = attempt(problem, sets.swapped, method, options, effort, job, deadline);
    const bool decided = found.status != Status::no_match;
    if (decided || !result) result = std::move(found);
    if (decided || !retries) break;
  }
  return *result;
}

std::vector<Registration> find_landmark_instances(const PointsView& source,
                                                  const PointsView& target, int most,
                                                  const RegisterOptions& options, Job& job,
                                                  const Deadline& deadline) {
  const Sets sets(source, target, options.model, false);
  const Problem problem = sets.problem(options);
  Meter meter(budget_for(problem), &job, deadline);
  Search search(problem, {most, 3, true}, options.seed, meter);
  if (has_bases(problem)) propose(search, Method::hough, options, job);

  std::vector<Registration> results;
  for (const Match& match : search.matches()) {
    Problem tuned = problem;
    Search judged(tuned, {}, options.seed, meter);
    judged.offer(tuned.retune(match));
    if (weigh(tuned, judged.best()) != Status::ok) continue;
    results.push_back(tuned.report(judged.best(), false));
    results.back().status = Status::ok;
  }
  std::stable_sort(results.begin(), results.end(), ranks_before);
  if (meter.late()) {
    if (int(results.size()) < most) results.push_back(problem.report({}, false));
    results.back().status = Status::time_limit;
  }
  for (Registration& result : results) result.method = Method::hough;
  return results;
}

Status judge_landmarks(const PointsView& source, const PointsView& target, const Matrix& pose,
                       Model model) {
  const Sets sets(source, target, model, false);
  Problem problem(sets.first, sets.second, model, 0);
  const Matrix inner = translation(-sets.second.origin()) * pose * translation(sets.first.origin());
  const Match match = problem.retune(problem.polish(inner));
  return weigh(problem, match);
}

}  // namespace congeal::points
