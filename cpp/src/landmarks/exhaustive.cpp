#include "landmarks/exhaustive.hpp"

#include "landmarks/vertices.hpp"
#include "match/clique/bits.hpp"

namespace congeal::points::landmarks {
namespace {

using clique::Word;

constexpr double kNodeWork = 25, kWordWork = 2, kRowWordWork = 25, kFitWork = 150;
constexpr std::size_t kMostStrained = 64;

/// Finds the subset of one size with the least error.
class Subsets {
 public:
  Subsets(const Problem& problem, Meter& meter)
      : problem_(problem),
        meter_(meter),
        vertices_(problem),
        graph_(0),
        words_(clique::words_for(vertices_.size())),
        open_((problem.most_pairs + 1) * words_),
        sums_(problem.most_pairs + 1) {
    std::fill_n(open_.begin(), words_, ~Word{0});
  }

  /// Empty unless the error is at most `bound` and, if asked, the pairs are within the tolerance.
  Match least(int size, double bound, bool within) {
    size_ = size, bound_ = bound, within_ = within, best_ = {};
    // Two pairs whose distances differ by d have errors that add up to at least d.
    double slack = within ? 2 * problem_.tolerance : std::sqrt(2 * bound);
    if (problem_.model == Model::similarity) slack = INFINITY;
    if (slack != slack_) {
      slack_ = slack, graph_ = Graph(vertices_.size());
      joined_.assign(vertices_.size(), false);
    }
    descend(0, points_in(open_.data(), 0));
    bend();
    return best_;
  }

 private:
  /// The lowest member from `from` on; at least the number of vertices if there is none.
  int next(const Word* set, int from) const {
    int w = from / 64;
    Word rest = w < words_ ? set[w] & ~Word{0} << from % 64 : 0;
    while (!rest && ++w < words_) rest = set[w];
    return rest ? 64 * w + lowest_bit(rest) : vertices_.size();
  }

  /// How many source points have a vertex in the set, from `from` on.
  int points_in(const Word* set, int from) const {
    int count = 0;
    for (int v = next(set, from); v < vertices_.size(); v = next(set, vertices_.end_of_point(v))) {
      ++count;
    }
    return count;
  }

  /// Rows are made when needed, as most never are.
  const Word* row(int vertex) {
    if (!joined_[vertex]) {
      joined_[vertex] = true, vertices_.join(vertex, slack_, graph_.row(vertex));
      meter_.spend(kRowWordWork * words_);
    }
    return graph_.row(vertex);
  }

  /// Extends the chosen pairs in every way, by the vertices from `from` on that agree with them
  /// all. Those belong to `left` points.
  void descend(int from, int left) {
    const int depth = int(chosen_.size()), wanted = size_ - depth;
    const Word* open = &open_[depth * words_];
    Word* narrowed = &open_[(depth + 1) * words_];
    int vertex = next(open, from);
    for (; left >= wanted; --left) {
      for (const int end = vertices_.end_of_point(vertex); vertex < end;
           vertex = next(open, vertex + 1)) {
        if (!meter_.spend(kNodeWork + kWordWork * words_)) return;
        int spare = 0;
        if (wanted > 1) {
          const Word* joined = row(vertex);
          for (int w = end / 64; w < words_; ++w) narrowed[w] = open[w] & joined[w];
          if ((spare = points_in(narrowed, end) - (wanted - 1)) < 0) continue;
        }
        chosen_.push_back(vertices_[vertex]);
        sums_[depth + 1] = sums_[depth];
        sums_[depth + 1].add(problem_.source[chosen_.back()[0]],
                             problem_.target[chosen_.back()[1]]);
        if (wanted == 1) {
          if (fits()) record();
        } else if (!is_worth_a_fit(narrowed, end, wanted - 1, spare) || fits()) {
          descend(end, wanted - 1 + spare);
        }
        chosen_.pop_back();
      }
    }
  }

  /// A fit costs several steps, so it is put off while there is little left to choose. The
  /// distances between a few pairs bound their error nearly as well.
  bool is_worth_a_fit(const Word* open, int from, int wanted, int spare) const {
    constexpr int kBoundByDistances = 3;
    if (problem_.model != Model::rigid) return true;
    if (int(chosen_.size()) <= kBoundByDistances) return false;
    return spare > 0 || clique::count(open + from / 64, words_ - from / 64) > 2 * wanted;
  }

  /// More pairs never lessen the error, so a subset past the bound need not be extended.
  bool fits() {
    const int count = int(chosen_.size());

    meter_.spend(kFitWork);
    const double most =
        within_ ? std::min(bound_, count * std::pow(problem_.tolerance, 2)) : bound_;
    return sums_[count].fits_within(most + vertices_.rounding(count), problem_.model,
                                    problem_.source.dims());
  }

  /// A rigid fit lays one mean on the other, so each pair's distances from them must agree.
  bool keeps_radii() const {
    Point from = Point::Zero(), to = Point::Zero();
    for (const auto& [i, j] : chosen_) from += problem_.source[i], to += problem_.target[j];
    from /= size_, to /= size_;
    const double most = problem_.tolerance + std::sqrt(vertices_.rounding(1));
    return std::all_of(chosen_.begin(), chosen_.end(), [&](Pair pair) {
      return std::abs((problem_.source[pair[0]] - from).norm() -
                      (problem_.target[pair[1]] - to).norm()) <= most;
    });
  }

  void record() {
    meter_.spend(4 * kFitWork);
    const bool may_bend = problem_.may_bend(size_);
    if (within_ && !may_bend && problem_.model == Model::rigid && !keeps_radii()) return;
    const Matrix pose = sums_[size_].fit(problem_.model, problem_.source.dims());
    const bool holds = !within_ || problem_.holds(pose, chosen_);
    if (!holds && !may_bend) return;
    Match match = problem_.measured(pose, chosen_);
    if (holds) return keep(std::move(match));
    strained_.push_back(std::move(match));
    if (strained_.size() == kMostStrained) bend();
  }

  /// Bending a pose takes many fits and only adds to its error, so it waits for closer matches.
  void bend() {
    std::stable_sort(strained_.begin(), strained_.end(), std::mem_fn(&Match::beats));
    for (Match& match : strained_) {
      if (match.error <= bound_ && problem_.make_hold(match)) keep(std::move(match));
    }
    strained_.clear();
  }

  void keep(Match match) {
    if (match.error <= bound_) bound_ = match.error, best_ = std::move(match);
  }

  const Problem& problem_;
  Meter& meter_;
  const Vertices vertices_;
  Graph graph_;
  std::vector<char> joined_;
  const int words_;

  int size_ = 0;
  double bound_ = 0, slack_ = -1;
  bool within_ = false;
  Pairs chosen_;
  /// For each beginning of the chosen pairs: the vertices that agree with it, and its sums.
  std::vector<Word> open_;
  std::vector<PairSums> sums_;
  Match best_;
  /// Subsets that are not within the tolerance under least squares, but may be under another pose.
  std::vector<Match> strained_;
};

}  // namespace

Match largest_subset(const Problem& problem, int fewest, Meter& meter) {
  // From the top down, since few subsets can be extended to a large size.
  Subsets subsets(problem, meter);
  for (int size = problem.most_pairs; size >= std::max(fewest, 1) && meter.running(); --size) {
    Match match = subsets.least(size, INFINITY, true);
    if (match.size()) return match;
  }
  return {};
}

Match closest_subset(const Problem& problem, int size, Meter& meter) {
  // A bound that is too tight fails quickly, so it starts small and grows.
  constexpr double kFirstError = 1e-3, kGrowth = 3;
  Subsets subsets(problem, meter);
  double bound = std::pow(kFirstError * problem.target.spacing(), 2);
  Match match;
  for (; !match.size() && meter.running(); bound *= kGrowth) {
    match = subsets.least(size, bound, false);
  }
  return match;
}

}  // namespace congeal::points::landmarks
