#include "cloud/propose.hpp"

#include "cloud/frames.hpp"
#include "cloud/shapes.hpp"
#include "core/random.hpp"
#include "match/clique.hpp"
#include "match/clusters.hpp"
#include "match/consensus.hpp"
#include "match/hough.hpp"

namespace congeal::points {
namespace {

// In voxels: how far a right match may be from exact, how much the distance between two may then
// differ, and how far apart they must be to say anything.
constexpr double kTolerance = 2, kSlack = 1, kApart = 2;
constexpr int kMostPoses = 24;

/// One method's search on one level. A rotation is sought as a rigid motion, since the working
/// frames do not share the origin.
struct Search {
  const Pairing& pair;
  int level;
  Model model;
  std::uint64_t seed;
  Job& job;
  const Deadline& deadline;

  double voxel() const { return pair.source(level).voxel; }
  Graph graph(const Candidates& matches) const {
    return associate(matches, float(kSlack * voxel()), float(kApart * voxel()), job);
  }

  std::vector<Matrix> clusters(const Candidates& matches) const;
  std::optional<Matrix> ransac(const Candidates& matches) const;
  std::optional<Matrix> clique(const Candidates& matches) const;
  std::vector<Matrix> hough(const Candidates& matches, int most) const;

  /// A method that gives one pose, run again on the matches that are left, since the verdict needs
  /// rivals.
  std::vector<Matrix> repeat(std::optional<Matrix> (Search::*method)(const Candidates&) const,
                             Candidates matches) const {
    constexpr std::size_t kPoses = 4;
    std::vector<Matrix> poses;
    while (poses.size() < kPoses && matches.size() > pair.dims() && !deadline.passed()) {
      const std::optional<Matrix> pose = (this->*method)(matches);
      if (!pose) break;
      poses.push_back(*pose);
      const std::vector<int> taken = within(matches, *pose, 2 * kTolerance * voxel());
      std::vector<int> left;
      for (int i = 0; i < matches.size(); ++i) {
        if (!std::binary_search(taken.begin(), taken.end(), i)) left.push_back(i);
      }
      matches = matches.select(left);
    }
    return poses;
  }
};

std::vector<Matrix> Search::clusters(const Candidates& matches) const {
  constexpr double kShare = 0.15;  // Of the best support: a pose with less is no rival.
  const std::vector<Cluster> found = find_clusters(matches, graph(matches), model, pair.dims(),
                                                   kTolerance * voxel(), kMostPoses, job);
  std::vector<Matrix> poses;
  for (const auto& [pose, support] : found) {
    if (support >= kShare * found[0].support) poses.push_back(pose);
  }
  return poses;
}

std::optional<Matrix> Search::ransac(const Candidates& matches) const {
  const Consensus found = find_consensus(
      matches.source, matches.target,
      {model, pair.dims(), kTolerance * voxel(), true, {200'000, 0.999, seed}}, job, deadline);
  return found.inliers.empty() ? std::nullopt : std::optional(found.pose);
}

std::optional<Matrix> Search::clique(const Candidates& matches) const {
  CliqueSearch budget;
  budget.most_nodes = 2000;  // Right matches are so many that proving one more impossible is slow.
  const std::vector<int> best = max_clique(graph(matches), budget, job, deadline).vertices;
  if (int(best.size()) < pair.dims()) return {};
  return fit_matches(matches, best, model, pair.dims());
}

// Each vote is the pose of three matches whose triangles have the same shape.
std::vector<Matrix> Search::hough(const Candidates& matches, int most) const {
  constexpr int kPairs = 4000, kVotes = 750;  // For each peak sought.
  constexpr int kThirds = 16;                 // Matches tried with each pair that agrees.
  constexpr double kBin = 3;                  // In voxels.
  const Pivot body = pair.body();
  Hough votes(model, pair.dims(), body.centre, body.radius, kBin * voxel());
  const auto lengths = [&](int a, int b) {
    return std::pair{(matches.source[a] - matches.source[b]).norm(),
                     (matches.target[a] - matches.target[b]).norm()};
  };
  Random random(seed, level);
  for (int tries = 0; tries < kPairs * most && votes.size() < kVotes * most; ++tries) {
    const int a = random.below(matches.size()), b = random.below(matches.size());
    const auto [from, to] = lengths(a, b);
    const float scale = model == Model::similarity ? std::clamp(to / from, 0.5f, 2.0f) : 1;
    const auto agrees = [&](std::pair<float, float> side) {
      return std::abs(scale * side.first - side.second) < kSlack * voxel() &&
             side.first > 2 * kApart * voxel();
    };
    for (int k = 0; k < kThirds && agrees({from, to}); ++k) {
      const int c = random.below(matches.size());
      if (agrees(lengths(a, c)) && agrees(lengths(b, c)))
        votes.vote(fit_matches(matches, {a, b, c}, model, pair.dims()));
    }
  }
  std::vector<Matrix> poses;
  for (const Hough::Peak& peak : votes.peaks(most, job)) poses.push_back(peak.pose);
  return poses;
}

}  // namespace

std::vector<Matrix> propose(const Pairing& pair, int level, int instances,
                            const RegisterOptions& options, Job& job, const Deadline& deadline) {
  constexpr int kFewestKeys = 400, kMostKeys = 1500, kMatchesEach = 2;
  const Search search{
      pair,         level, pair.model == Model::rotation ? Model::rigid : pair.model,
      options.seed, job,   deadline};
  const Surface &source = pair.source(level), &target = pair.target(level);
  if (options.method == Method::hashing)
    return hash_frames(source, target, pair.dims(), kMostPoses, options.seed, job, deadline);

  Candidates matches =
      match_shapes(source, target, std::clamp(source.size() / 2, kFewestKeys, kMostKeys),
                   std::max(kMatchesEach, instances), job);
  switch (options.method) {
    case Method::ransac:
      return search.repeat(&Search::ransac, std::move(matches));
    case Method::clique:
      return search.repeat(&Search::clique, std::move(matches));
    case Method::hough:
      return search.hough(matches, 8 + 3 * instances);
    default:
      return search.clusters(matches);
  }
}

}  // namespace congeal::points
