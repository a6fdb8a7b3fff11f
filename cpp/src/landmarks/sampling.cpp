// RANSAC on bare sets. A sample is a random base, and each triangle like it gives a hypothesis.
#include "landmarks/evidence.hpp"
#include "landmarks/methods.hpp"
#include "match/ransac.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr int kChanceDraws = 200;
constexpr double kFoundShare = 0.5;  // Of the bases within a match, those that lead to it.
constexpr double kLayWork = 400, kDrawWork = 1500;
constexpr double kSmallWork = 3e7;  // A slack that costs less is tried even after a success.

struct BareSets {
  using Hypothesis = Match;

  const Problem& problem;
  double slack, budget;
  const Deadline& deadline;
  double work = 0;  ///< Of one sample.

  int batch() const { return 1; }
  double cost() const { return work; }

  Base draw(Random& random) const {
    return draw_base(problem, random.below(problem.source.size()), slack, false, random);
  }

  /// Growth is both the early rejection and the local optimisation. Returns the work done.
  template <class Visit>
  double propose(Random& random, Visit visit) const {
    Meter meter(budget, nullptr, deadline);
    const Base base = draw(random);
    Growth growth(problem, base.corners[0], slack);
    int fewest = 0;
    walk(problem, base, meter, [&](const Triangle& triangle) {
      const auto pose = meter.spend(kLayWork) ? lay(problem, base, triangle) : std::nullopt;
      if (const auto match = pose ? growth.from(*pose, fewest, meter) : std::nullopt) {
        fewest = std::max(fewest, match->size());
        visit(*match);
      }
    });
    return kDrawWork + meter.spent();
  }

  /// The number of pairs, less a fraction for their error.
  double score(const Match& match, double) const {
    return match.size() ? match.size() - match.rmsd() / problem.tolerance / 2 : 0;
  }
  Scored<Match> refine(const Scored<Match>& scored) const { return scored; }

  /// Measured, since a base is likelier to lie in a compact match than in a scattered one.
  double chance(const Scored<Match>& scored) const {
    if (!(evidence(problem, scored.hypothesis) >= kEnoughEvidence)) return 0;
    std::vector<char> matched(problem.source.size());
    for (Pair pair : scored.hypothesis.pairs) matched[pair[0]] = true;
    Random random(0);
    int inside = 0;
    for (int k = 0; k < kChanceDraws; ++k) {
      const auto [a, b, c] = draw(random).corners;
      inside += matched[a] && matched[b] && matched[c];
    }
    return kFoundShare * inside / kChanceDraws;
  }
};

}  // namespace

void search_by_sampling(Search& search, Job& job) {
  const Problem& problem = search.problem;
  Meter& meter = search.meter;
  const std::array<double, 3> levels = slacks(problem.target, problem.tolerance);
  const double budget = meter.left() / levels.size();
  for (const double slack : {levels[1], levels[0], levels[2]}) {
    if (search.settled() || (search.significant() && problem.candidates * 1e4 > kSmallWork)) return;
    BareSets sets{problem, slack, budget, meter.deadline()};
    // The first sample shows how many can be afforded.
    sets.work = sets.propose(search.random, [&](const Match& match) { search.offer(match); });
    if (sets.work < budget) search.cover(slack);
    Draws draws;
    draws.iterations = std::int64_t(std::min(bases_needed(problem, 0), budget / sets.work));
    draws.confidence = 0.99, draws.seed = search.random.next();
    // A sample that costs far more than the first is cut short.
    constexpr double kMostOverrun = 16;
    sets.budget = std::min(budget, kMostOverrun * sets.work + 1e4 * problem.source.size());
    const Sampled<Match> found = run_ransac(sets, draws, job, meter.deadline());
    search.offer(found.best.hypothesis);
    meter.spend(sets.work * (found.iterations + 1));
    if (found.timed_out) return;
  }
}

}  // namespace congeal::points::landmarks
