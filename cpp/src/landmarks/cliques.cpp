// A match is a clique of the association graph, since its pairs keep their distances to within
// twice the tolerance. Not every clique is a match: mirror images keep distances too.
#include "landmarks/methods.hpp"
#include "match/association.hpp"
#include "match/clique.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr double kFloatError = 1e-5;  // Of the graph's distances, in radii.
constexpr double kRounding = 1e-13;   // Of least_error, as a share of the squared coordinates.

/// The cliques of the graph at one slack that one pose fits.
class Fitting {
 public:
  Fitting(Search& search, Job& job) : search_(search), problem_(search.problem), job_(job) {
    Graph::check_size(problem_.candidates);
    const int size = int(problem_.candidates);
    candidates_.source = Coordinates(size), candidates_.target = Coordinates(size);
    unit_ = std::max(problem_.source.radius(), problem_.target.radius());
    for (int i = 0; i < problem_.source.size(); ++i) {
      for (int j = problem_.partners[i].first; j < problem_.partners[i].last; ++j) {
        const Point from = problem_.source[i] / unit_, to = problem_.target[j] / unit_;
        candidates_.source.set(int(pairs_.size()), from.cast<float>());
        candidates_.target.set(int(pairs_.size()), to.cast<float>());
        extent_ = std::max({extent_, from.norm(), to.norm()});
        pairs_.push_back({i, j});
      }
    }
  }

  Graph graph(double slack) const {
    return associate(candidates_, float(slack / unit_ + kFloatError * extent_), 0, job_);
  }

  /// Offers the largest clique, polished, whether or not it fits.
  void propose(const Graph& graph, std::int64_t most_nodes) {
    const Clique clique = max_clique(graph, {0, most_nodes, {}}, job_, search_.meter.deadline());
    if (!clique.vertices.empty()) search_.offer(problem_.polish(fit(clique.vertices).pose));
  }

  /// Offers each clique that beats the best match: a larger one, or else one as large that is
  /// closer. Returns whether the search ended.
  bool improve(const Graph& graph, bool larger, std::int64_t most_nodes) {
    const int size = search_.best().size();
    const auto admit = [&](const std::vector<int>& clique) {
      const int count = int(clique.size());
      const double square = problem_.tolerance * problem_.tolerance;
      // Each part of a match has an RMSD within the tolerance, and less error than the whole.
      const double bound = larger ? count * square : std::min(count * square, search_.best().error);
      sums_.resize(count);
      sums_.push_back(sums_.back());
      const auto [i, j] = pairs_[clique.back()];
      sums_.back().add(problem_.source[i], problem_.target[j]);
      const double rounding = kRounding * count * std::pow(extent_ * unit_, 2);
      if (sums_.back().least_error(problem_.motion, problem_.source.dims()) > bound + rounding) {
        return Admit::never;
      }
      if (count < search_.best().size() + larger) return Admit::not_yet;
      Match match = fit(clique);
      if (!problem_.holds(match)) return Admit::not_yet;
      search_.offer(std::move(match));
      return larger ? Admit::yes : Admit::never;
    };
    const CliqueSearch limits{size - !larger, most_nodes, admit};
    return max_clique(graph, limits, job_, search_.meter.deadline()).optimal;
  }

 private:
  Match fit(const std::vector<int>& clique) const {
    Pairs pairs;
    for (int vertex : clique) pairs.push_back(pairs_[vertex]);
    std::sort(pairs.begin(), pairs.end());
    return problem_.fit(std::move(pairs));
  }

  Search& search_;
  const Problem& problem_;
  Job& job_;
  Candidates candidates_;
  Pairs pairs_;
  double unit_, extent_ = 0;
  std::vector<PairSums> sums_;  ///< Over each beginning of the clique at hand.
};

}  // namespace

bool search_by_clique(Search& search, std::int64_t most_nodes, Job& job) {
  const Problem& problem = search.problem;
  Fitting fitting(search, job);
  search.covered = true;
  // Tight graphs are sparse, and their cliques bound the search of the full one.
  const double tight = slacks(problem.target, problem.tolerance)[1];
  fitting.propose(fitting.graph(tight), most_nodes);
  if (!search.settled() && problem.tolerance > 2 * tight) {
    fitting.propose(fitting.graph(problem.tolerance), most_nodes);
  }
  const Graph graph = fitting.graph(2 * problem.tolerance);
  const bool proved = fitting.improve(graph, true, most_nodes) &&
                      (!search.best().size() || fitting.improve(graph, false, most_nodes));
  if (!proved) search.offer(problem.polish(search.best().pose));
  return proved;
}

}  // namespace congeal::points::landmarks
