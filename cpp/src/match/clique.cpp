#include "match/clique.hpp"

#include <algorithm>
#include <bitset>
#include <numeric>

namespace congeal::points {

Clique max_clique(const Graph& graph, const CliqueSearch& search, Job& job,
                  const Deadline& deadline) {
  struct Level {
    std::vector<int> vertices, colours;
  };
  const int words = graph.words();
  const auto colour = [&](std::vector<int> left) {
    Level level;
    std::vector<std::uint64_t> barred(words);
    for (int k = 1; !left.empty(); ++k) {
      std::fill(barred.begin(), barred.end(), 0);
      std::vector<int> rest;
      for (const int v : left) {
        if (barred[v / 64] >> v % 64 & 1) {
          rest.push_back(v);
          continue;
        }
        level.vertices.push_back(v), level.colours.push_back(k);
        for (int w = 0; w < words; ++w) barred[w] |= graph.row(v)[w];
      }
      left.swap(rest);
    }
    return level;
  };
  std::vector<int> all(graph.size()), degrees(graph.size()), clique;
  std::iota(all.begin(), all.end(), 0);
  for (const int v : all)
    for (int w = 0; w < words; ++w) degrees[v] += int(std::bitset<64>(graph.row(v)[w]).count());
  std::stable_sort(all.begin(), all.end(), [&](int a, int b) { return degrees[a] > degrees[b]; });

  Clique best;
  int size = search.larger_than;
  std::vector<Level> levels{colour(all)};
  for (std::int64_t nodes = 1; !levels.empty() && nodes != search.most_nodes; ++nodes) {
    if (nodes % 256 == 0 && (job.reach(0), deadline.passed())) break;
    Level& level = levels.back();
    clique.resize(levels.size() - 1);
    if (level.vertices.empty() || int(clique.size()) + level.colours.back() <= size) {
      levels.pop_back();
      continue;
    }
    clique.push_back(level.vertices.back());
    level.vertices.pop_back(), level.colours.pop_back();
    const Admit verdict = search.admit ? search.admit(clique) : Admit::yes;
    if (verdict == Admit::never) continue;
    if (verdict == Admit::yes && int(clique.size()) > size)
      best.vertices = clique, size = int(clique.size());
    std::vector<int> next;
    for (const int v : level.vertices)
      if (graph.adjacent(clique.back(), v)) next.push_back(v);
    levels.push_back(colour(next));
  }
  best.optimal = levels.empty();
  std::sort(best.vertices.begin(), best.vertices.end());
  return best;
}

}  // namespace congeal::points
