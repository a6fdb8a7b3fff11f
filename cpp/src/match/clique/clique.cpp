// The search runs in rounds. In each, a local search and several trees do a counted amount of work
// against the best size of the round before, and then idle trees take branches from busy ones.
// Nothing depends on which thread runs what, or when, so any number of them finds the same clique.
#include "match/clique.hpp"

#include <algorithm>

#include "match/clique/tree.hpp"
#include "match/clique/walk.hpp"

namespace congeal::points {
namespace {

using namespace clique;

// The work of a tree in a round doubles from the first, which settles easy graphs, to the longest,
// which dwarfs the cost of a round. From then on each round has one more tree.
constexpr Work kFirstSlice = 16'000, kLongestSlice = 1'024'000;
constexpr std::size_t kMostTrees = 64;
// A graph that is solved before there are so many, in about 10 ms, is not worth waking threads for.
constexpr std::size_t kTreesForThreads = 4;

// The best clique so far.
class Record {
 public:
  Record(const Graph& graph, const CliqueSearch& search, const Order& order, const Stop& stop)
      : graph_(graph),
        search_(search),
        order_(order),
        stop_(stop),
        size_(std::max(search.larger_than, 0)) {}

  int size() const { return size_; }

  // Builds a clique greedily, from `start` and then from the densest part, and keeps it if larger.
  void complete(std::vector<int> start) {
    start.insert(start.end(), order_.vertices.begin(), order_.vertices.end());
    std::vector<Word> open(graph_.words(), ~Word(0));
    std::vector<int> clique;
    int admitted = 0;
    for (const int v : start) {
      if (!has(open.data(), v)) continue;
      erase(open.data(), v), clique.push_back(v);
      const Admit verdict = search_.admit ? search_.admit(clique) : Admit::yes;
      if (verdict == Admit::yes) admitted = int(clique.size());
      if (verdict == Admit::never)
        clique.pop_back();
      else
        for (int w = 0; w < graph_.words(); ++w) open[w] &= graph_.row(v)[w];
      if (search_.admit && stop_()) break;  // There is no telling how long it takes.
    }
    clique.resize(admitted);
    if (admitted > size_) size_ = admitted, vertices_ = std::move(clique);
  }

  Clique result(bool optimal) {
    std::sort(vertices_.begin(), vertices_.end());
    return {std::move(vertices_), optimal};
  }

 private:
  const Graph& graph_;
  const CliqueSearch& search_;
  const Order& order_;
  const Stop& stop_;
  int size_;
  std::vector<int> vertices_;
};

// Idle trees take branches from the others in turn, starting after `donor`.
void balance(std::vector<Tree>& trees, std::size_t& donor) {
  for (Tree& tree : trees)
    for (std::size_t tries = 0; tree.idle() && tries < trees.size(); ++tries)
      trees[++donor % trees.size()].share(tree);
}

// It falls short of 1, which is for the end, even when what is left rounds to nothing.
double fraction_done(const std::vector<Tree>& trees) {
  double done = 0.99;
  for (const Tree& tree : trees) done -= 0.99 * tree.remaining();
  return done;
}

}  // namespace

Clique max_clique(const Graph& graph, const CliqueSearch& search, Job& job,
                  const Deadline& deadline) {
  const Stop stop = [&] { return job.reach(0), deadline.passed(); };
  const Order order = peel(graph, stop);
  Record best(graph, search, order, stop);
  best.complete({});
  const std::vector<int> core = order.core(best.size());
  if (core.empty()) return best.result(true);

  const auto part = std::make_shared<const Subgraph>(Subgraph{induce(graph, core, stop), core});
  const std::size_t most_trees = search.admit || search.most_nodes > 0 ? 1 : kMostTrees;
  std::vector<Tree> trees{Tree(search, part)};
  Walk walk(*part);
  std::size_t donor = 0;
  for (Work slice = kFirstSlice; !stop() && !trees[0].spent();) {
    std::vector<std::vector<int>> found(trees.size() + 1);
    const auto advance = [&](std::size_t i) {
      if (deadline.passed()) return;
      found[i] = i < trees.size() ? trees[i].search(best.size(), slice)
                                  : walk.search(best.size(), slice / 2);
    };
    if (trees.size() > 1)
      job.parallel_for(found.size(), trees.size() < kTreesForThreads ? 0 : double(slice), advance);
    else
      for (std::size_t i = 0; i < found.size() && !trees[0].idle(); ++i) advance(i);
    for (const std::vector<int>& clique : found)
      if (int(clique.size()) > best.size()) best.complete(clique);
    if (std::all_of(trees.begin(), trees.end(), std::mem_fn(&Tree::idle))) return best.result(true);

    if (slice < kLongestSlice)
      slice *= 2;
    else if (trees.size() < most_trees)
      trees.emplace_back(search);
    balance(trees, donor);
    if (search.counts == Job::Counts::yes) job.reach(fraction_done(trees));
  }
  return best.result(false);
}

}  // namespace congeal::points
