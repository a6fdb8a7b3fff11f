// A match is a clique of the association graph, since its pairs keep their distances to within
// twice the tolerance. Not every clique is a match: mirror images keep distances too.
#include "landmarks/methods.hpp"
#include "landmarks/vertices.hpp"
#include "match/clique.hpp"

namespace congeal::points::landmarks {

namespace {

constexpr std::int64_t kQuickNodes = 2'000, kThoroughNodes = 200'000;
constexpr int kMostQuickPairs = 20;  // A quick search seldom proves a larger match the best.

}  // namespace

bool search_by_clique(Search& search, bool thorough, Job& job) {
  const std::int64_t most_nodes = thorough ? kThoroughNodes : kQuickNodes;
  const Problem& problem = search.problem;
  const Deadline& deadline = search.meter.deadline();
  const Vertices vertices(problem);
  const auto fit = [&](const std::vector<int>& clique) {
    Pairs pairs;
    for (int vertex : clique) pairs.push_back(vertices[vertex]);
    return problem.fit(std::move(pairs));
  };
  ++search.covered;

  // Tight graphs are sparse, and their cliques bound the search of the full one.
  const double tightest = slacks(problem.target, problem.tolerance)[1];
  for (const double slack : {tightest, problem.tolerance}) {
    const Clique clique =
        max_clique(vertices.graph(slack, job), {0, most_nodes, {}}, job, deadline);
    if (!clique.vertices.empty()) search.offer(problem.polish(fit(clique.vertices).pose));
    search.meter.spend(2.0 * vertices.size() * vertices.size());
    if (search.settled() || problem.tolerance < 2 * tightest || deadline.passed()) break;
  }

  if (!thorough && search.best().size() > kMostQuickPairs) return false;

  // First the cliques that are larger than the best match, then those as large that are closer.
  const Graph graph = vertices.graph(2 * problem.tolerance, job);
  std::vector<PairSums> sums(problem.most_pairs + 1);  // Over each beginning of the clique.
  for (const bool larger : {true, false}) {
    const auto admit = [&](const std::vector<int>& clique) {
      const int count = int(clique.size());
      const auto [i, j] = vertices[clique.back()];
      sums[count] = sums[count - 1];
      sums[count].add(problem.source[i], problem.target[j]);
      // Each part of a match has an RMSD within the tolerance, and less error than the whole.
      const double bound = std::min(count * problem.tolerance * problem.tolerance,
                                    larger ? INFINITY : search.best().error);
      if (!sums[count].fits_within(bound + vertices.rounding(count), problem.model,
                                   problem.source.dims())) {
        return Admit::never;
      }
      if (count < search.best().size() + larger) return Admit::not_yet;
      Match match = fit(clique);
      if (!problem.make_hold(match)) return Admit::not_yet;
      search.offer(std::move(match));
      return larger ? Admit::yes : Admit::never;
    };
    const int size = search.best().size();
    if (larger ? size == problem.most_pairs : size == 0) continue;
    if (!max_clique(graph, {size - !larger, most_nodes, admit}, job, deadline).optimal) {
      search.offer(problem.polish(search.best().pose));
      return false;
    }
  }
  return true;
}

}  // namespace congeal::points::landmarks
