// RANSAC (Fischler and Bolles 1981) with local optimisation (Chum, Matas and Kittler 2003), over a
// Problem with these members. All are const, and propose and score may run on any thread.
//
//   using Hypothesis = ...;
//   int batch();                    The random minimal samples that one call of propose draws.
//   double cost();                  A rough time for that call and its scoring, in nanoseconds.
//   void propose(Random&, Visit);   Calls visit(hypothesis) for each that the samples give, if any.
//   double score(hypothesis, bar);  Higher is better, and 0 is no support. It may give up, and
//                                   return anything lower, once it is unlikely to pass the bar.
//   Scored<Hypothesis> refine(scored);  Local optimisation.
//   double chance(scored);          That one sample leads to a hypothesis with this support.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/deadline.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"

namespace congeal::points {

struct Draws {
  /// The most samples to draw, which is rounded up to whole batches.
  std::int64_t iterations = 100'000;
  /// Sampling stops once a better hypothesis would have been drawn with this probability.
  double confidence = 0.999;
  std::uint64_t seed = 0;
};

template <class Hypothesis>
struct Scored {
  Hypothesis hypothesis{};
  double score = 0;
};

template <class Hypothesis>
struct Sampled {
  /// Its score is 0 if no hypothesis had any support.
  Scored<Hypothesis> best;
  std::int64_t iterations = 0;
  bool timed_out = false;
};

/// Samples are drawn in rounds of tasks. A task sees only the bar that earlier rounds left, so
/// threads change nothing. Rounds start as one batch and grow with the run.
template <class Problem>
Sampled<typename Problem::Hypothesis> run_ransac(const Problem& problem, const Draws& draws,
                                                 Job& job, const Deadline& deadline) {
  using Hypothesis = typename Problem::Hypothesis;
  constexpr double kTaskNanoseconds = 1e4;  // Long enough to hide a task's overhead.
  constexpr double kMostTasks = 1024;       // Few enough to see the deadline and Ctrl-C often.
  constexpr double kGrowth = 0.25;          // Of a round, as a share of the run before it.
  // Threads then start at rounds of 2 ms. Below that, a busy machine's barriers cost more.
  constexpr double kPixelNanoseconds = 40;
  const double batch = problem.batch(), cost = problem.cost();
  const double longest_task = std::ceil(kTaskNanoseconds / cost);

  Sampled<Hypothesis> result;
  std::vector<Scored<Hypothesis>> winners;
  double bar = 0;  // The best score before refinement, which a raw hypothesis can fairly meet.
  std::uint64_t stream = 0;
  for (double done = 0, needed = std::ceil(draws.iterations / batch); done < needed;) {
    const double round = std::min(1 + std::floor(kGrowth * done), needed - done);
    const double length = std::min(round, longest_task);
    winners.assign(std::size_t(std::min(round / length, kMostTasks)), {{}, bar});
    job.parallel_for(winners.size(), length * cost / kPixelNanoseconds, [&](std::ptrdiff_t task) {
      Random random(draws.seed, stream + task);
      Scored<Hypothesis>& winner = winners[task];
      if (task > 0 && deadline.passed()) return;
      for (int i = 0; i < length; ++i) {
        problem.propose(random, [&](const Hypothesis& hypothesis) {
          const double score = problem.score(hypothesis, winner.score);
          if (score > winner.score) winner = {hypothesis, score};
        });
      }
    });
    stream += winners.size(), done += length * winners.size();

    for (const Scored<Hypothesis>& winner : winners) {
      if (winner.score <= bar) continue;
      bar = winner.score;
      const Scored<Hypothesis> refined = problem.refine(winner);
      if (refined.score <= result.best.score) continue;
      result.best = refined;
      const double samples =
          std::log1p(-draws.confidence) / std::log1p(-std::min(problem.chance(refined), 1.0));
      if (samples >= 0) needed = std::min(needed, std::ceil(samples / batch));
    }
    result.iterations = std::int64_t(done * batch);
    if ((result.timed_out = deadline.passed())) break;
    if (done < needed) job.reach(done / (needed + 1));
  }
  return result;
}

}  // namespace congeal::points
