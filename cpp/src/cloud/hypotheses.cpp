#include "cloud/hypotheses.hpp"

#include "cloud/closest.hpp"
#include "cloud/propose.hpp"

namespace congeal::points {
namespace {

/// How far a pose must beat its rivals to be the answer: scores of few points are noisy.
double clear_lead(const Evidence& evidence) {
  return std::max(0.4, 12 / std::sqrt(evidence.agreeing + 100));
}

bool are_alike(const Pairing& pair, int level, const Matrix& a, const Matrix& b) {
  const Pivot pivot = pair.pivot(a);
  const Matrix change = b * a.inverse();
  const double turn =
      (change.topLeftCorner<3, 3>() - Eigen::Matrix3d::Identity()).norm() / std::sqrt(3.0);
  return std::hypot((map_point(change, pivot.centre) - pivot.centre).norm(), turn * pivot.radius) <
         2 * pair.target(level).voxel;
}

/// Keeps the `most` best that differ.
void rank(std::vector<Hypothesis>& all, const Pairing& pair, int level, std::size_t most) {
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return a.evidence.score() > b.evidence.score();
  });
  std::vector<Hypothesis> kept;
  for (const Hypothesis& next : all) {
    const auto is_alike = [&](const Hypothesis& other) {
      return are_alike(pair, level, other.pose, next.pose);
    };
    if (kept.size() < most && std::none_of(kept.begin(), kept.end(), is_alike))
      kept.push_back(next);
  }
  all = std::move(kept);
}

/// Refines and examines each on one level, then ranks them.
void sift(std::vector<Hypothesis>& all, const Pairing& pair, int level, int iterations,
          std::size_t most, Job& job, const Deadline& deadline) {
  constexpr double kLimit = 1.5, kStill = 0.03;  // In voxels.
  IcpOptions quick;
  quick.max_iterations = iterations;
  job.parallel_for(
      std::ptrdiff_t(all.size()), 100.0 * pair.source(level).size(), [&](std::ptrdiff_t i) {
        Job own(kOneThread);
        all[i].pose =
            iterate(pair, all[i].pose, {level, kLimit, kStill}, quick, own, deadline).pose;
        // The sets were thinned for about the same scale; far from it, the source has collapsed.
        const bool sane = std::abs(std::log2(scale_of(all[i].pose))) < 1;
        all[i].evidence =
            sane ? examine(pair, level, all[i].pose, own) : Evidence{pair.dims(), INFINITY};
      });
  rank(all, pair, level, most);
}

/// Adds the best `most` of the poses proposed on one level to the finalists, and ranks them.
void extend(std::vector<Hypothesis>& finalists, const Pairing& pair, int level, int instances,
            const RegisterOptions& options, Job& job, const Deadline& deadline) {
  constexpr int kFinalists = 4, kFewSteps = 4, kManySteps = 10;
  constexpr double kHopeless = 2;  // So far behind the best, a score does not recover.
  const int judged = verdict_level(pair), rough = std::max(judged, pair.level_with(80, 500));
  const std::size_t most = kFinalists + 2 * instances;
  std::vector<Hypothesis> fresh;
  for (const Matrix& pose : propose(pair, level, instances, options, job, deadline))
    fresh.push_back({pair.allowed(pose), {}});
  sift(fresh, pair, rough, kFewSteps, most, job, deadline);
  while (!instances && fresh.size() > 1 &&
         fresh.back().evidence.score() < fresh[0].evidence.score() - kHopeless)
    fresh.pop_back();
  sift(fresh, pair, judged, kManySteps, most, job, deadline);
  finalists.insert(finalists.end(), fresh.begin(), fresh.end());
  rank(finalists, pair, judged, most);
}

/// The levels to look for poses on: a cheap one, then a thorough one.
std::vector<int> search_levels(const Pairing& pair) {
  const int thorough = std::min(verdict_level(pair), pair.level_with(150, 2000)),
            cheap = pair.level_with(80, 500);
  return cheap > thorough ? std::vector{cheap, thorough} : std::vector{thorough};
}

}  // namespace

std::optional<Hypothesis> search_scans(const Pairing& pair, const RegisterOptions& options,
                                       Job& job, const Deadline& deadline) {
  std::vector<Hypothesis> finalists;
  const auto lead = [&] {
    return finalists.size() < 2 ? INFINITY
                                : finalists[0].evidence.score() - finalists[1].evidence.score();
  };
  for (const int level : search_levels(pair)) {
    extend(finalists, pair, level, 0, options, job, deadline);
    if (deadline.passed() ||
        (!finalists.empty() &&
         finalists[0].evidence.status(believed_score(pair) - 0.3) == Status::ok &&
         lead() > 2 * clear_lead(finalists[0].evidence)))
      break;
  }
  if (finalists.empty()) return {};
  Hypothesis best = finalists[0];
  best.rivalled = lead() < clear_lead(best.evidence);
  return best;
}

bool is_beaten(const Pairing& pair, const Hypothesis& held, Job& job, const Deadline& deadline) {
  std::vector<Hypothesis> rivals;
  extend(rivals, pair, search_levels(pair)[0], 0, {}, job, deadline);
  return !rivals.empty() &&
         rivals[0].evidence.score() > held.evidence.score() + clear_lead(held.evidence) &&
         !are_alike(pair, verdict_level(pair), held.pose, rivals[0].pose);
}

std::vector<Hypothesis> search_instances(const Pairing& pair, int most,
                                         const RegisterOptions& options, Job& job,
                                         const Deadline& deadline) {
  constexpr int kMostSought = 64;  // Each costs every key another match.
  std::vector<Hypothesis> finalists, kept;
  for (const int level : search_levels(pair))
    extend(finalists, pair, level, std::min(most, kMostSought), options, job, deadline);

  // A symmetric source fits one copy in several poses, of which the best stands for all.
  const int level = verdict_level(pair);
  std::vector<bool> taken(pair.target(level).size());
  for (const Hypothesis& next : finalists) {
    if (next.evidence.status(believed_score(pair)) != Status::ok || int(kept.size()) == most)
      continue;
    Nearest found;
    pair.target(level).search(pair.source(level).points(), next.pose, pair.target(level).voxel,
                              found, job);
    found.indices.resize(pair.source(level).size());
    found.indices.erase(std::remove(found.indices.begin(), found.indices.end(), -1),
                        found.indices.end());
    const std::size_t shared =
        std::count_if(found.indices.begin(), found.indices.end(), [&](int j) { return taken[j]; });
    if (2 * shared > found.indices.size()) continue;
    for (const int j : found.indices) taken[j] = true;
    kept.push_back(next);
  }
  return kept;
}

}  // namespace congeal::points
