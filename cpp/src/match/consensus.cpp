#include "match/consensus.hpp"

#include "geometry/fit.hpp"
#include "geometry/projective.hpp"
#include "match/consensus_verdict.hpp"

namespace congeal::points {
namespace {

/// Local optimisation fits no more rows than this.
constexpr int kLocalRows = 64;
/// Radii, in thresholds: where local optimisation starts, of the score, and of the last fit.
constexpr double kWide = 3, kScore = 1.5, kFinal = 1.5;
constexpr int kSteps = 8, kLocalSteps = 4;

kernels::Screen screen_of(const MatchSet& set) {
  using kernels::Invariant;
  const Invariant invariants[] = {
      Invariant::none,    Invariant::radii,
      Invariant::lengths, set.dims == 3 ? Invariant::ratios : Invariant::none,
      Invariant::none,    Invariant::turns};
  // Two inliers may differ by twice the threshold, but seldom do along the line between them.
  return {invariants[int(set.model)], sample_size(set.model, set.dims),
          std::sqrt(set.trial(Matrix::Identity(), set.threshold).square)};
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
    return kernels_.support(shuffled_, set_.trial(pose, kScore * set_.threshold), float(bar));
  }

  /// Fits within a radius that shrinks to the threshold, for as long as that gains.
  Scored<Matrix> refine(Scored<Matrix> best) const {
    for (int pass = 0; pass < 4; ++pass) {
      Matrix pose = best.hypothesis;
      const double before = best.score;
      for (int i = 0; i < kLocalSteps; ++i) {
        pose = refit(pose, (kWide + (kScore - kWide) * i / (kLocalSteps - 1)) * set_.threshold,
                     kLocalRows);
        if (const double found = score(pose, 0); found > best.score) best = {pose, found};
      }
      if (best.score < 1.03 * before) break;
    }
    return best;
  }

  double chance(const Scored<Matrix>& best) const {
    const int inliers = int(set_.within(best.hypothesis, set_.threshold, set_.size()).size());
    double chance = 1;
    for (int i = 0; i < screen_.points; ++i)
      chance *= std::max(inliers - i, 0) / double(set_.size() - i);
    return chance;
  }

  Matrix polish(Matrix pose) const {
    for (int i = 0; i < kSteps; ++i) pose = refit(pose, kFinal * set_.threshold, set_.size());
    return pose;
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
        const int i = first[k] + kernels::lowest_bit(bits);
        source[k] = {matches.source.x[i], matches.source.y[i], matches.source.z[i]};
        target[k] = {matches.target.x[i], matches.target.y[i], matches.target.z[i]};
      }
      if (set_.model == MatchModel::homography) {
        visit(homography_through(source, target));
      } else {
        visit(fit(Matrix::Identity(), [&](auto& sums) {
          for (int k = 0; k < screen_.points; ++k) sums.add(source[k], target[k]);
        }));
      }
    }
  }

  /// Least squares on the pairs that fill(sums) adds. A homography takes one step from `start`.
  template <class Fill>
  Matrix fit(const Matrix& start, Fill fill) const {
    const auto filled = [&](auto sums) { return fill(sums), sums; };
    if (set_.model == MatchModel::homography) return filled(HomographySums(start)).fit();
    if (set_.model == MatchModel::affine) return filled(AffineSums()).fit(set_.dims);
    return filled(PairSums()).fit(Motion(set_.model), set_.dims);
  }

  /// One step of least squares with Tukey's weights, on up to `most` rows.
  Matrix refit(const Matrix& pose, double radius, int most) const {
    const std::vector<int> rows = set_.within(pose, radius, most);
    if (int(rows.size()) < screen_.points) return pose;
    const double inverse = 1 / set_.trial(pose, radius).square;
    const Matrix next = fit(pose, [&](auto& sums) {
      for (const int i : rows) {
        const double close = 1 - inverse * set_.miss(pose, i);
        sums.add(set_.source[i], set_.target[i], set_.weights[i] * close * close);
      }
    });
    return next.allFinite() ? next : pose;
  }

  const MatchSet& set_;
  const kernels::MatchKernels& kernels_ = kernels::matches();
  kernels::Screen screen_;
  kernels::Matches shuffled_, ranked_;
};

}  // namespace

Consensus find_consensus(const std::vector<Point>& source, const std::vector<Point>& target,
                         const ConsensusOptions& options, Job& job, const Deadline& deadline) {
  Consensus result;
  if (int(source.size()) < sample_size(options.model, options.dims)) {
    result.status = Status::underconstrained;
    return result;
  }
  const MatchSet set(source, target, options);
  const MatchProblem problem(set);
  const Sampled<Matrix> found = run_ransac(problem, options.sampling, job, deadline);
  result.iterations = found.iterations;

  Matrix pose = found.best.hypothesis;
  std::vector<int> rows;
  if (found.best.score > 0) {
    pose = problem.polish(pose);
    std::vector<char> fits(set.size());
    double squares = 0;
    for (const int i : set.within(pose, 2 * set.threshold, set.size())) {
      const double square = set.miss(pose, i);
      if (square > set.threshold * set.threshold) continue;
      rows.push_back(i), squares += square, fits[set.order[i]] = true;
    }
    result.inliers.resize(set.size());
    int count = 0;
    for (int i = 0; i < set.size(); ++i) result.inliers[count] = i, count += fits[i];
    result.inliers.resize(count);
    if (count)
      result.pose = set.restored(pose), result.rmse = std::sqrt(squares / count) * set.target_scale;
  }
  result.status = found.timed_out
                      ? Status::time_limit
                      : judge_consensus(set, pose, rows, result.rmse / set.target_scale);
  return result;
}

Consensus find_consensus(const Coordinates& source, const Coordinates& target,
                         const ConsensusOptions& options, Job& job, const Deadline& deadline) {
  std::vector<Point> from(source.size()), to(source.size());
  for (int i = 0; i < source.size(); ++i) from[i] = source.point(i), to[i] = target.point(i);
  return find_consensus(from, to, options, job, deadline);
}

}  // namespace congeal::points
