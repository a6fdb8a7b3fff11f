#include "match/clique/tree.hpp"

#include <algorithm>
#include <utility>

namespace congeal::points::clique {
namespace {

// Looking for safe vertices pays where a large clique is sought among not many more candidates.
constexpr int kLeastNeededForSafe = 25, kMostCandidatesPerNeeded = 3;

// A node's own copy of the graph has shorter rows and a better order, but costs as much as some
// dozens of nodes. It must also be small, and smaller than the last, or copies would fill memory.
bool worth_renumbering(const Graph& graph, const Word* candidates, int branches, int needed) {
  constexpr int kLeastBranches = 12, kManyBranches = 32, kLargeSubtree = 600, kLargestCopy = 2048;
  if (branches < kLeastBranches) return false;
  const int size = count(candidates, graph.words());
  if (size > kLargestCopy || 8 * size > 7 * graph.size()) return false;
  const bool much_shorter = graph.words() > 2 && 2 * words_for(size) <= graph.words();
  return branches * needed >= kLargeSubtree || (much_shorter && branches >= kManyBranches);
}

}  // namespace

Tree::Tree(const CliqueSearch& search, const Part& whole)
    : search_(&search),
      levels_{{whole, 0, 0, 0, 1.0 / whole->graph.size()}},
      sets_(2 * whole->graph.words()) {
  fill(&sets_[whole->graph.words()], whole->graph.size());
}

std::vector<int> Tree::search(int size, Work work) {
  size_ = size;
  if (search_->admit)  // It has seen other cliques since the pause.
    for (std::vector<int> start; !idle() && int(start.size()) < levels_.back().depth;)
      start.push_back(clique_[start.size()]), search_->admit(start);
  for (work_ = 0; work_ < work && !idle() && !spent();) step();
  return std::exchange(best_, {});
}

void Tree::step() {
  Level& level = levels_.back();
  const Subgraph& part = *level.part;
  const int words = part.graph.words();
  if (const auto end = level.offset + 4 * words; sets_.size() < end) sets_.resize(end);
  if (level.size < size_) tighten(level);

  Word *done = &sets_[level.offset], *todo = done + words, *candidates = todo + words;
  const int v = first(todo, words);
  if (v < 0) return levels_.pop_back();
  erase(todo, v), insert(done, v);
  for (int w = 0; w < words; ++w) candidates[w] = done[w] & part.graph.row(v)[w];
  ++nodes_, work_ += 30 + words;

  clique_.resize(level.depth);
  if (!grow(part.names[v])) return;
  if (!search_->admit && needed() >= kLeastNeededForSafe &&
      count(candidates, words) < kMostCandidatesPerNeeded * needed())
    take_safe(part, candidates);
  open(level.part, level.offset + 2 * words, level.share);
}

// Chooses the deepest level's branches anew, now that there is more to beat.
void Tree::tighten(Level& level) {
  const int words = level.part->graph.words();
  Word *done = &sets_[level.offset], *todo = done + words, *fewer = todo + words;
  for (int w = 0; w < words; ++w) fewer[w] = done[w] | todo[w];
  work_ += bound_.strike(level.part->graph, fewer, size_ - level.depth);
  level.size = size_;
  if (count(fewer, words) >= count(todo, words)) return;
  for (int w = 0; w < words; ++w) done[w] = (done[w] | todo[w]) ^ fewer[w], todo[w] = fewer[w];
}

// Adds a vertex to the clique, and returns whether it may grow further.
bool Tree::grow(int vertex) {
  clique_.push_back(vertex);
  Admit verdict = Admit::yes;
  if (search_->admit) verdict = search_->admit(clique_), work_ += 200 + 10 * Work(clique_.size());
  if (verdict == Admit::yes && needed() < 0) best_ = clique_, size_ = int(clique_.size());
  return verdict != Admit::never;
}

// A candidate that is joined to all the others but one is in some largest clique, since it can take
// the place of that one. It needs no branch.
void Tree::take_safe(const Subgraph& part, Word* candidates) {
  const int words = part.graph.words();
  const Work limit = work_ + kLongestStep;
  for (bool again = true; std::exchange(again, false);)
    for_each(candidates, words, [&](int v) {
      if (!has(candidates, v) || work_ > limit) return;
      const Word* joined = part.graph.row(v);
      int strangers = -1;  // It is not joined to itself.
      for (int w = 0; w < words && strangers < 2; ++w, work_ += 2) {
        const Word one = candidates[w] & ~joined[w], two = one & (one - 1);
        strangers += (one != 0) + (two != 0) + ((two & (two - 1)) != 0);
      }
      if (strangers > 1) return;
      clique_.push_back(part.names[v]);
      for (int w = 0; w < words; ++w) candidates[w] &= joined[w];
      again |= strangers == 1;
    });
  if (needed() < 0) best_ = clique_, size_ = int(clique_.size());
}

// Makes a level of the candidates at `offset`, unless they cannot complete a larger clique.
void Tree::open(const Part& part, std::size_t offset, double share) {
  const int words = part->graph.words();
  Word *candidates = &sets_[offset], *todo = candidates + words;
  for (int w = 0; w < words; ++w) todo[w] = candidates[w];
  work_ += bound_.strike(part->graph, todo, needed());
  if (first(todo, words) < 0) return;

  const int branches = count(todo, words);
  if (worth_renumbering(part->graph, candidates, branches, needed())) {
    const Part own = renumber(*part, candidates);
    fill(candidates, own->graph.size());
    return open(own, offset, share);  // Which now holds all of its graph, and recurs no further.
  }
  for (int w = 0; w < words; ++w) candidates[w] ^= todo[w];
  levels_.push_back({part, offset, int(clique_.size()), size_, share / branches});
}

Tree::Part Tree::renumber(const Subgraph& part, const Word* candidates) {
  std::vector<int> members;
  for_each(candidates, part.graph.words(), [&](int v) { members.push_back(v); });
  const Graph among = induce(part.graph, members);
  std::vector<int> core = peel(among).core(needed());
  Graph graph = induce(among, core);
  for (int& v : core) v = part.names[members[v]];
  work_ += Work(members.size()) * (40 + 3 * part.graph.words() + 10 * among.words());
  return std::make_shared<Subgraph>(Subgraph{std::move(graph), std::move(core)});
}

void Tree::share(Tree& other) {
  for (const Level& level : levels_) {
    const int words = level.part->graph.words();
    Word *done = &sets_[level.offset], *todo = done + words;
    // The deepest level keeps its last branch, or the work would only change hands.
    const int branches = count(todo, words);
    int kept = (branches + (&level == &levels_.back())) / 2;
    if (kept == branches) continue;

    other.clique_.assign(clique_.begin(), clique_.begin() + level.depth);
    other.sets_.assign(done, todo + words);
    other.levels_ = {{level.part, 0, level.depth, level.size, level.share}};
    for_each(todo, words, [&](int v) {
      if (kept-- > 0)
        insert(&other.sets_[0], v), erase(&other.sets_[words], v);
      else
        erase(todo, v);
    });
    return;
  }
}

double Tree::remaining() const {
  double sum = 0;
  for (const Level& level : levels_) {
    const int words = level.part->graph.words();
    sum += level.share * count(&sets_[level.offset + words], words);
  }
  return sum;
}

}  // namespace congeal::points::clique
