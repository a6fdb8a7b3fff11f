#include "match/consensus.hpp"

#include <numeric>

#include "match/consensus/fit.hpp"
#include "match/consensus/verdict.hpp"

namespace congeal::points {
namespace {

/// The radii of local optimisation's steps, in thresholds. A homography from a few close points is
/// far out elsewhere, and the wide steps draw in the inliers there.
constexpr double kWideRadii[] = {16, 9, 5, 3, kScoredRadius}, kNarrowRadii[] = {3, kScoredRadius};
/// Local optimisation is repeated while it raises the score by this factor.
constexpr double kWorthRepeating = 1.03;
/// Roughly the share of all-inlier samples that noise does not get rejected.
constexpr double kSurviving = 0.7;
/// Half of the samples of wrong matches imply depths that differ by more than this factor. Few
/// right ones do, even on a plane that reaches the horizon.
constexpr float kMostDepthRatio = 10;

kernels::Screen screen_of(const MatchSet& set) {
  using kernels::Invariant;
  const Invariant invariants[] = {
      Invariant::none,    Invariant::radii,
      Invariant::lengths, set.dims == 3 ? Invariant::ratios : Invariant::none,
      Invariant::none,    Invariant::turns};
  const bool can_spare = set.size() > kernels::kBlock;  // A small set needs all its samples.
  if (set.model == Model::homography) {
    return {invariants[int(set.model)], set.sample_size, can_spare ? kMostDepthRatio : HUGE_VALF};
  }
  // Two inliers may differ by twice the threshold, but seldom do along the line between them.
  const double slack = (can_spare ? 1 : 2) * set.threshold;
  return {invariants[int(set.model)], set.sample_size, float(std::max(slack, kLeastRadius))};
}

class MatchProblem {
 public:
  using Hypothesis = Matrix;

  explicit MatchProblem(const MatchSet& set)
      : set_(set),
        screen_(screen_of(set)),
        shuffled_(set.view(set.shuffled)),
        ranked_(set.view(set.ranked)) {}

  int batch() const { return std::min<int>(set_.size(), kernels::kBlock); }
  double cost() const {
    const double passing = screen_.invariant == kernels::Invariant::none    ? 1
                           : screen_.invariant == kernels::Invariant::turns ? 0.15
                                                                            : 0.005;
    return 20 + passing * batch() * (60 + set_.size() / 10.0);
  }

  /// A ranking adds a batch from its best rows, as in PROSAC (Chum and Matas 2005). These samples
  /// are not counted, so a misleading one costs only time.
  template <class Visit>
  void propose(Random& random, Visit visit) const {
    draw(shuffled_, set_.size(), random, visit);
    const int halvings = ranked_.source.x ? std::ilogb(set_.size()) - 2 : 0;
    if (halvings > 0) draw(ranked_, set_.size() >> (1 + random.below(halvings)), random, visit);
  }

  double score(const Matrix& pose, double bar) const {
    return kernels_.support(shuffled_, set_.trial(pose, kScoredRadius * set_.threshold),
                            float(bar));
  }

  Scored<Matrix> refine(Scored<Matrix> best) const {
    const auto descend = [&](const auto& radii) {
      Matrix pose = best.hypothesis;
      for (const double radius : radii) pose = improved(set_, pose, radius * set_.threshold);
      const double before = best.score, after = score(pose, before);
      if (after > before) best = {pose, after};
      return after > kWorthRepeating * before;
    };
    const bool wide = set_.model == Model::homography;
    while ((wide && descend(kWideRadii)) || descend(kNarrowRadii)) continue;
    return best;
  }

  double chance(const Scored<Matrix>& best) const {
    // Many rows with one vote between them must not end the search.
    const std::vector<int> rows = set_.within(best.hypothesis, set_.threshold, set_.size());
    double votes = 0;
    for (const int i : rows) votes += set_.weights[i];
    const double inliers = std::min(double(rows.size()), votes / votes_ * set_.size());
    double chance = kSurviving;
    for (int i = 0; i < set_.sample_size; ++i)
      chance *= std::max(inliers - i, 0.0) / (set_.size() - i);
    return chance;
  }

 private:
  /// One batch from the first `pool` rows and the block after them.
  template <class Visit>
  void draw(const kernels::Matches& matches, int pool, Random& random, Visit visit) const {
    int first[4];
    for (int k = 0; k < screen_.points;) {
      first[k] = random.below(pool);
      k += std::find(first, first + k, first[k]) == first + k;
    }
    unsigned bits = kernels_.screen(matches, screen_, first) & ((1u << batch()) - 1);
    for (; bits; bits &= bits - 1) {
      Point source[4], target[4];
      for (int k = 0; k < screen_.points; ++k) {
        const int i = first[k] + lowest_bit(bits);
        source[k] = {matches.source.x[i], matches.source.y[i], matches.source.z[i]};
        target[k] = {matches.target.x[i], matches.target.y[i], matches.target.z[i]};
      }
      visit(fit_sample(set_, source, target));
    }
  }

  const MatchSet& set_;
  const kernels::MatchKernels& kernels_ = kernels::matches();
  kernels::Screen screen_;
  kernels::Matches shuffled_, ranked_;
  double votes_ = std::accumulate(set_.weights.begin(), set_.weights.end(), 0.0);
};

/// The pose and its inliers in the caller's terms, and the verdict on them.
Consensus conclude(const MatchSet& set, const Matrix& pose) {
  std::vector<int> rows = set.within(pose, 2 * set.threshold, set.size());
  std::vector<char> fits(set.size());
  double squares = 0;
  std::size_t kept = 0;
  for (const int i : rows) {
    const double square = set.miss(pose, i);
    if (!(square <= set.threshold * set.threshold)) continue;
    rows[kept++] = i, squares += square, fits[set.order[i]] = true;
  }
  rows.resize(kept);
  Consensus result;
  if (rows.empty() || !std::isnormal(pose.determinant())) {
    result.status = judge_failure(set);
    return result;
  }
  const double rmse = std::sqrt(squares / rows.size());
  result.pose = set.restored(pose), result.rmse = rmse * set.target_scale;
  result.status = judge_consensus(set, pose, rows, rmse);
  result.inliers = std::move(rows);
  for (int i = 0, count = 0; count < int(result.inliers.size()); count += fits[i++])
    result.inliers[count] = i;
  return result;
}

}  // namespace

Consensus find_consensus(const PointsView& source, const PointsView& target,
                         const std::vector<int>& rows, const ConsensusOptions& options, Job& job,
                         const Deadline& deadline) {
  Consensus result;
  result.status = Status::underconstrained;
  if (int(rows.size()) < minimal_matches(options.model, options.dims)) return result;

  const MatchSet set(source, target, rows, options);
  const Sampled<Matrix> found = run_ransac(MatchProblem(set), options.draws, job, deadline);
  if (found.best.score > 0) {
    result = conclude(set, polished(set, found.best.hypothesis));
  } else {
    result.status = judge_failure(set);
  }
  if (found.timed_out) result.status = Status::time_limit;
  return result;
}

}  // namespace congeal::points
