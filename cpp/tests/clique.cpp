// The options of the clique search that Python cannot reach, against a search with no cleverness.
#include "match/clique.hpp"

#include <algorithm>
#include <numeric>

#include "expect.hpp"

using namespace congeal;
using namespace congeal::points;

namespace {

using Vertices = std::vector<int>;
using Rule = std::function<Admit(const Vertices&)>;

Graph random_graph(int size, unsigned percent) {
  Graph graph(size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j) {
      if (random_bits() % 100 >= percent) continue;
      graph.row(i)[j / 64] |= std::uint64_t{1} << j % 64;
      graph.row(j)[i / 64] |= std::uint64_t{1} << i % 64;
    }
  }
  return graph;
}

bool is_clique(const Graph& graph, const Vertices& vertices) {
  for (const int a : vertices) {
    for (const int b : vertices) {
      if (a != b && !graph.adjacent(a, b)) return false;
    }
  }
  return true;
}

/// Visits every clique that extends `clique` by some of `left`.
int largest(const Graph& graph, const Rule& rule, Vertices clique, Vertices left) {
  const Admit admit = rule && !clique.empty() ? rule(clique) : Admit::yes;
  int best = admit == Admit::yes ? int(clique.size()) : 0;
  for (clique.push_back(0); admit != Admit::never && !left.empty(); left.pop_back()) {
    clique.back() = left.back();
    Vertices joined;
    std::copy_if(left.begin(), left.end(), std::back_inserter(joined),
                 [&](int v) { return graph.adjacent(v, left.back()); });
    best = std::max(best, largest(graph, rule, clique, joined));
  }
  return best;
}

void check_search(const Graph& graph, const Rule& rule) {
  Vertices all(graph.size());
  std::iota(all.begin(), all.end(), 0);
  const int best = largest(graph, rule, {}, all);

  CliqueSearch search;
  std::vector<Vertices> latest(graph.size() + 1);
  if (rule) {
    search.admit = [&](const Vertices& clique) {
      expect(is_clique(graph, clique), "admit sees only cliques");
      expect(latest[clique.size() - 1] == Vertices(clique.begin(), clique.end() - 1),
             "admit saw the other vertices last");
      return rule(latest[clique.size()] = clique);
    };
  }
  const auto size_found = [&](bool must_be_optimal) {
    Job job(kOneThread);
    const Clique found = max_clique(graph, search, job, Deadline());
    expect(is_clique(graph, found.vertices), "the result is a clique");
    expect(!rule || found.vertices.empty() || rule(found.vertices) == Admit::yes, "it is admitted");
    expect(found.optimal || !must_be_optimal, "it is proved");
    return found.optimal ? int(found.vertices.size()) : best;
  };
  expect(size_found(true) == best, "it is the largest");
  search.larger_than = best;
  expect(size_found(true) == 0, "none is larger");
  search.larger_than = std::max(best - 1, 0);
  expect(size_found(true) == best, "larger_than keeps the largest");
  search.larger_than = 0, search.most_nodes = 1 + random_bits() % 50;
  expect(size_found(false) == best, "a search within a budget claims no false proof");
}

}  // namespace

int main() {
  const std::pair<int, unsigned> kinds[] = {{600, 10}, {200, 30}, {90, 50}, {40, 70}, {20, 90}};
  for (int round = 0; round < 30; ++round) {
    for (const auto& [most, percent] : kinds) {
      const Graph graph = random_graph(1 + random_bits() % most, percent);
      check_search(graph, {});
      check_search(graph, [cap = 100 + int(random_bits() % 400)](const Vertices& clique) {
        int sum = 0;
        for (const int v : clique) sum += v * 37 % 53;
        return sum > cap ? Admit::never : sum % 3 ? Admit::not_yet : Admit::yes;
      });
    }
  }
  return failures > 0;
}
