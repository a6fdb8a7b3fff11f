#include "landmarks/exhaustive.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr double kRounding = 1e-13;  // Of least_error, as a share of the squared coordinates.
constexpr double kLookWork = 3, kFitWork = 120;

/// Finds the subset of one size with the least error.
class Subsets {
 public:
  Subsets(const Problem& problem, Meter& meter) : problem_(problem), meter_(meter) {
    options_.reserve(2 * problem.candidates);
    for (int i = 0; i < problem.source.size(); ++i) {
      const Group group = problem.partners[i];
      const int first = int(options_.size());
      for (int j = group.first; j < group.last; ++j) options_.push_back(j);
      if (group.size()) open_.push_back({i, first, first + group.size()});
    }
  }

  /// Empty unless the error is at most `bound`, and every pair is within `tolerance`.
  Match least(int size, double bound, double tolerance) {
    size_ = size, bound_ = bound, tolerance_ = tolerance, best_ = {};
    descend(0, {}, 0);
    return best_;
  }

 private:
  /// A source point, and the range of `options_` that it may still be paired with.
  struct Open {
    int point, first, last;
  };

  /// Extends the chosen pairs in every way, by the open points from `first` on.
  void descend(int first, const PairSums& sums, double squares) {
    const int last = int(open_.size()), options = int(options_.size());
    const int wanted = size_ - int(chosen_.size());
    for (int at = first; last - at >= wanted; ++at) {
      // The point with the fewest options branches least.
      std::swap(open_[at], *std::min_element(open_.begin() + at, open_.end(), [](Open a, Open b) {
                  return a.last - a.first < b.last - b.first;
                }));
      const Open open = open_[at];
      for (int k = open.first; k < open.last && meter_.running(); ++k) {
        const Pair pair{open.point, options_[k]};
        if (wanted == 1 || narrow(at + 1, last, pair, wanted - 1))
          choose(pair, last, sums, squares);
        open_.resize(last), options_.resize(options);
      }
    }
  }

  void choose(Pair pair, int first, PairSums sums, double squares) {
    const Point &from = problem_.source[pair[0]], &to = problem_.target[pair[1]];
    sums.add(from, to);
    squares += from.squaredNorm() + to.squaredNorm();
    meter_.spend(kFitWork);
    // More pairs never lessen the error. That of two is already bounded by their distances.
    const bool bounded = problem_.motion == Motion::rigid && chosen_.size() < 2;
    if (!bounded &&
        sums.least_error(problem_.motion, problem_.source.dims()) > bound_ + kRounding * squares) {
      return;
    }
    chosen_.push_back(pair);
    if (int(chosen_.size()) < size_) {
      descend(first, sums, squares);
    } else {
      record();
    }
    chosen_.pop_back();
  }

  void record() {
    meter_.spend(4 * kFitWork);
    Match match = problem_.fit(chosen_);
    if (match.error > bound_) return;
    for (Pair pair : match.pairs) {
      if (problem_.square(match.pose, pair) > tolerance_ * tolerance_) return;
    }
    bound_ = match.error, best_ = std::move(match);
  }

  /// Appends those of the open points and options that agree with `pair`. Returns whether at least
  /// `wanted` points do.
  bool narrow(int first, int last, Pair pair, int wanted) {
    const Set &source = problem_.source, &target = problem_.target;
    // Two pairs whose distances differ by d have errors that add up to at least d.
    const double slack = problem_.motion == Motion::similarity
                             ? INFINITY
                             : std::min(2 * tolerance_, std::sqrt(2 * bound_));
    const Point anchor = target[pair[1]];
    int spare = last - first - wanted, looks = 0;
    for (int at = first; at < last && spare >= 0; ++at) {
      const Open open = open_[at];
      const double distance = (source[open.point] - source[pair[0]]).norm();
      const double low = std::max(0.0, distance * (1 - kRounding) - slack);
      const double high = distance * (1 + kRounding) + slack;
      const int start = int(options_.size());
      for (int k = open.first; k < open.last; ++k) {
        const int j = options_[k];
        const double square = (target[j] - anchor).squaredNorm();
        if (square <= high * high && square >= low * low && j != pair[1]) options_.push_back(j);
      }
      looks += 4 + open.last - open.first;
      if (int(options_.size()) > start) {
        open_.push_back({open.point, start, int(options_.size())});
      } else {
        --spare;
      }
    }
    meter_.spend(kLookWork * looks);
    return spare >= 0;
  }

  const Problem& problem_;
  Meter& meter_;
  int size_ = 0;
  double bound_ = 0, tolerance_ = 0;
  /// Stacks, with a run for each pair that is chosen.
  std::vector<Open> open_;
  std::vector<int> options_;
  Pairs chosen_;
  Match best_;
};

}  // namespace

Match largest_subset(const Problem& problem, int fewest, Meter& meter) {
  // From the top down, since few subsets can be extended to a large size.
  Subsets subsets(problem, meter);
  const double tolerance = problem.tolerance;
  for (int size = problem.most_pairs; size >= std::max(fewest, 1) && meter.running(); --size) {
    Match match = subsets.least(size, size * tolerance * tolerance, tolerance);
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
    match = subsets.least(size, bound, INFINITY);
  }
  return match;
}

}  // namespace congeal::points::landmarks
