#include "match/clusters.hpp"

#include <numeric>

#include "geometry/fit.hpp"
#include "match/clique/bits.hpp"

namespace congeal::points {
namespace {

std::vector<int> members(const std::uint64_t* set, int words) {
  std::vector<int> vertices;
  clique::for_each(set, words, [&](int vertex) { vertices.push_back(vertex); });
  return vertices;
}

/// How many neighbours each of `vertices` has in `set`.
std::vector<int> degrees_in(const Graph& graph, const std::uint64_t* set,
                            const std::vector<int>& vertices) {
  std::vector<int> counts(vertices.size());
  kernels::clouds().count_common(graph.row(0), graph.words(), set, vertices.data(),
                                 int(vertices.size()), counts.data());
  return counts;
}

/// The mean share of a vertex's neighbours that are neighbours of each other, times their number.
double cohesion(const Graph& graph, int vertex) {
  constexpr std::size_t kEnough = 24;
  std::vector<int> neighbours = members(graph.row(vertex), graph.words());
  const std::size_t degree = neighbours.size(), asked = std::min(degree, kEnough);
  for (std::size_t k = 0; k < asked; ++k) neighbours[k] = neighbours[k * degree / asked];
  neighbours.resize(asked);
  const std::vector<int> common = degrees_in(graph, graph.row(vertex), neighbours);
  return std::accumulate(common.begin(), common.end(), 0.0) / std::max<std::size_t>(asked, 1);
}

std::vector<int> grow_clique(const Graph& graph, int seed) {
  constexpr std::size_t kRanked =
      3;  // After so many, the candidates are few and their order holds.
  std::vector<int> clique{seed};
  std::vector<std::uint64_t> open(graph.row(seed), graph.row(seed) + graph.words());
  const auto add = [&](int vertex) {
    clique.push_back(vertex);
    for (int w = 0; w < graph.words(); ++w) open[w] &= graph.row(vertex)[w];
  };
  for (std::vector<int> left; !(left = members(open.data(), graph.words())).empty();) {
    const std::vector<int> common = degrees_in(graph, open.data(), left);
    if (clique.size() < kRanked) {
      add(left[std::max_element(common.begin(), common.end()) - common.begin()]);
      continue;
    }
    std::vector<std::pair<int, int>> ranked;
    for (std::size_t k = 0; k < left.size(); ++k) ranked.emplace_back(-common[k], left[k]);
    std::sort(ranked.begin(), ranked.end());
    for (const auto& [rank, vertex] : ranked) {
      if (clique::has(open.data(), vertex)) add(vertex);
    }
  }
  return clique;
}

}  // namespace

std::vector<int> within(const Candidates& matches, const Matrix& pose, double tolerance) {
  const auto axis = [&](const Coordinates& points, int a) {
    return Eigen::Map<const Eigen::ArrayXf>(points.axis(a), matches.size());
  };
  const Eigen::Matrix4f m = pose.cast<float>();
  const auto gap = [&](int a) {
    return (m(a, 0) * axis(matches.source, 0) + m(a, 1) * axis(matches.source, 1) +
            m(a, 2) * axis(matches.source, 2) + m(a, 3) - axis(matches.target, a))
        .square();
  };
  const Eigen::ArrayXf squares = gap(0) + gap(1) + gap(2);
  std::vector<int> inliers;
  for (int i = 0; i < matches.size(); ++i) {
    if (squares[i] < float(tolerance * tolerance)) inliers.push_back(i);
  }
  return inliers;
}

Matrix fit_matches(const Candidates& matches, const std::vector<int>& chosen, Model model,
                   int dims) {
  PairSums sums;
  for (const int i : chosen) sums.add(matches.source.point(i), matches.target.point(i));
  return sums.fit(model, dims);
}

std::vector<Cluster> find_clusters(const Candidates& matches, const Graph& graph, Model model,
                                   int dims, double tolerance, int most, Job& job) {
  constexpr int kSeedsEach = 8;  // Most seeds grow into nothing new.
  std::vector<std::pair<double, int>> seeds(graph.size());
  job.parallel_for(graph.size(), graph.size() / 2.0,
                   [&](std::ptrdiff_t i) { seeds[i] = {-cohesion(graph, int(i)), int(i)}; });
  std::sort(seeds.begin(), seeds.end());

  std::vector<Cluster> clusters;
  std::vector<bool> claimed(graph.size());
  int grown = 0;
  for (const auto& [rank, seed] : seeds) {
    if (claimed[seed]) continue;
    if (++grown > kSeedsEach * most) break;
    const std::vector<int> clique = grow_clique(graph, seed);
    if (int(clique.size()) < dims) continue;
    // A mirror image is a clique too, but has no inliers.
    std::vector<int> inliers =
        within(matches, fit_matches(matches, clique, model, dims), tolerance);
    for (const int i : clique) claimed[i] = claimed[i] || 2 * inliers.size() < clique.size();
    if (int(inliers.size()) < dims) continue;
    const Matrix pose = fit_matches(matches, inliers, model, dims);
    inliers = within(matches, pose, tolerance);
    // Only matches that no earlier pose has claimed count, or the best would fill the list.
    const auto fresh =
        std::count_if(inliers.begin(), inliers.end(), [&](int i) { return !claimed[i]; });
    for (const int i : inliers) claimed[i] = true;
    if (fresh >= dims) clusters.push_back({pose, int(fresh)});
  }
  std::stable_sort(clusters.begin(), clusters.end(),
                   [](const Cluster& a, const Cluster& b) { return a.support > b.support; });
  clusters.resize(std::min<std::size_t>(clusters.size(), most));
  return clusters;
}

}  // namespace congeal::points
