#include "landmarks/problem.hpp"

#include <numeric>
#include <utility>

#include "core/median.hpp"

namespace congeal::points::landmarks {
namespace {

// At 0.3 spacings, 2% of stray points find a partner in 3-D, and 6% in 2-D.
constexpr double kFirstTolerance = 0.3, kLoosest = 0.6;
// Gaussian errors pass 4 times their median once in 65,000 in 2-D.
constexpr double kMedians = 4;
constexpr double kTailShare = 0.1;  // Real errors pass it more often.
constexpr double kTightest = 1e-5;  // In radii: above the rounding of float32 points.
// In tolerances. A pair a little too far apart may fit once it pulls on the pose.
constexpr double kFirstReach = 2, kLaterReach = 1.3;
constexpr double kMostReach = 4;  // In spacings, lest a vast tolerance pair all with all.
constexpr int kMostRounds = 12, kMostBends = 30;
constexpr int kFew = 64;  // Among more pairs, dropping one hardly moves the pose.

/// Drops the worst pairs until the others fit.
Match trim(const Problem& problem, Pairs pairs) {
  const double most = problem.tolerance * problem.tolerance;
  for (;;) {
    Match match = problem.fit(std::move(pairs));
    if (problem.make_hold(match)) return match;
    const std::vector<double> squares = problem.squares(match);
    const auto worst = std::max_element(squares.begin(), squares.end());
    pairs.clear();
    for (int k = 0; k < match.size(); ++k) {
      if (match.size() > kFew ? squares[k] <= most : k != worst - squares.begin()) {
        pairs.push_back(match.pairs[k]);
      }
    }
  }
}

}  // namespace

Problem::Problem(const Set& from, const Set& to, Model free, double given)
    : source(from), target(to), model(free), derived(given == 0), tolerance(given) {
  if (derived) tolerance = kFirstTolerance * spacing();
  partners.reserve(source.size());
  while (int(partners.size()) < source.size()) {
    const std::int32_t label = source.label(int(partners.size()));
    const Group own = source.group(label), other = target.group(label);
    partners.resize(own.last, other);
    most_pairs += std::min(own.size(), other.size());
    candidates += std::ptrdiff_t{own.size()} * other.size();
  }
}

double Problem::spacing() const {
  return model == Model::similarity ? target.spacing()
                                    : std::min(source.spacing(), target.spacing());
}

std::vector<double> Problem::squares(const Match& match) const {
  std::vector<double> values(match.size());
  for (int k = 0; k < match.size(); ++k) values[k] = square(match.pose, match.pairs[k]);
  return values;
}

bool Problem::holds(const Matrix& pose, const Pairs& pairs) const {
  return std::all_of(pairs.begin(), pairs.end(),
                     [&](Pair pair) { return square(pose, pair) <= tolerance * tolerance; });
}

bool Problem::may_bend(int pairs) const {
  return !derived && !mirrored && pairs == most_pairs && pairs <= kFew;
}

bool Problem::make_hold(Match& match) const {
  if (holds(match)) return true;
  if (!may_bend(match.size())) return false;
  // Lawson (1961): weighting each pair again by its error leads to the least largest error.
  std::vector<double> weights(match.size(), 1.0);
  Matrix bent = match.pose;
  for (int round = 0; round < kMostBends; ++round) {
    PairSums sums;
    double total = 0, error = 0;
    for (int k = 0; k < match.size(); ++k) {
      const double gap = square(bent, match.pairs[k]);
      total += weights[k], error += weights[k] * gap;
      weights[k] *= std::sqrt(gap) / tolerance;
      sums.add(source[match.pairs[k][0]], target[match.pairs[k][1]], weights[k]);
    }
    if (!(error <= total * tolerance * tolerance)) return false;  // No pose has a lower mean.
    bent = sums.fit(model, source.dims());
    if (!holds(bent, match.pairs)) continue;
    match = measured(bent, std::move(match.pairs));
    return true;
  }
  return false;
}

Matrix Problem::fit(const Pair* pairs, int count) const {
  const Point flip(1, 1, mirrored ? -1 : 1);
  PairSums sums;
  for (int k = 0; k < count; ++k) {
    sums.add(source[pairs[k][0]].cwiseProduct(flip), target[pairs[k][1]]);
  }
  Matrix pose = sums.fit(model, source.dims());
  pose.col(2) *= flip[2];
  return pose;
}

Match Problem::fit(Pairs pairs) const {
  const Matrix pose = fit(pairs.data(), int(pairs.size()));
  return measured(pose, std::move(pairs));
}

Match Problem::measured(const Matrix& pose, Pairs pairs) const {
  Match match{pose, std::move(pairs)};
  for (Pair pair : match.pairs) match.error += square(pose, pair);
  return match;
}

Pairs Problem::assign(const Matrix& pose, double reach, const std::vector<int>& points) const {
  struct Option {
    double square;
    int place, partner;
  };
  thread_local std::vector<Option> options;
  thread_local std::vector<char> taken;  // All clear between calls.
  options.clear();
  taken.resize(std::max<std::size_t>(taken.size(), target.size()));
  for (int place = 0; place < int(points.size()); ++place) {
    const Group group = partners[points[place]];
    const double within =
        target.scans(group) ? reach : std::min(reach, kMostReach * target.spacing());
    target.near(group, moved(pose, source[points[place]]), within,
                [&](int j, double gap) { options.push_back({gap, place, j}); });
  }
  std::sort(options.begin(), options.end(),
            [](const Option& a, const Option& b) { return a.square < b.square; });
  Pairs pairs(points.size(), {0, -1});
  for (const Option& option : options) {
    if (pairs[option.place][1] >= 0 || taken[option.partner]) continue;
    pairs[option.place] = {points[option.place], option.partner}, taken[option.partner] = true;
  }
  for (const Option& option : options) taken[option.partner] = false;
  pairs.erase(std::remove_if(pairs.begin(), pairs.end(), [](Pair pair) { return pair[1] < 0; }),
              pairs.end());
  return pairs;
}

Match Problem::polish(const Matrix& pose) const {
  std::vector<int> points(source.size());
  std::iota(points.begin(), points.end(), 0);
  Match best = trim(
      *this, assign(pose, std::max(kFirstReach * tolerance, kTightest * target.radius()), points));
  for (int round = 0; round < kMostRounds && best.size(); ++round) {
    Match next = trim(*this, assign(best.pose, kLaterReach * tolerance, points));
    if (!next.beats(best)) break;
    best = std::move(next);
  }
  return best;
}

Match Problem::retune(Match match) {
  if (!derived) return match;
  const double loosest = kLoosest * spacing();
  for (int round = 0; round < kMostRounds && match.size() > source.dims(); ++round) {
    // The fit takes up about as many residuals as there are dimensions.
    const double usual =
        std::sqrt(median(squares(match)) / (1 - 1.0 * source.dims() / match.size()));
    const double wanted =
        std::min(std::max(kMedians * usual, kTightest * target.radius()), loosest);
    if (std::abs(wanted / tolerance - 1) < 0.1) break;
    const double before = std::exchange(tolerance, wanted);
    Match next = polish(match.pose);
    // A tighter tolerance is to shed chance pairs, not the part of a site that fits less well.
    const double strays = (source.size() - next.size()) * target.chance_within(before);
    if (match.size() - next.size() > 2 + 3 * strays + kTailShare * match.size()) {
      tolerance = before;
      break;
    }
    if (next.beats(match) || !holds(match)) match = std::move(next);
  }
  return match;
}

Registration Problem::report(const Match& match, bool swapped) const {
  Registration result;
  result.tolerance = tolerance;
  if (!match.size()) return result;
  Matrix pose = translation(target.origin()) * match.pose * translation(-source.origin());
  if (swapped) {
    const Matrix back = linear_map(match.pose.topLeftCorner<3, 3>().transpose());
    pose = back * translation(-pose.topRightCorner<3, 1>());
  }
  result.transform = to_transform(pose, source.dims());
  result.correspondences.reserve(match.size());
  for (const auto& [i, j] : match.pairs) {
    const int a = source.row(i), b = target.row(j);
    result.correspondences.push_back(swapped ? Pair{b, a} : Pair{a, b});
  }
  std::sort(result.correspondences.begin(), result.correspondences.end());
  result.rmse = match.rmsd();
  result.overlap = double(match.size()) / (swapped ? target : source).usable();
  return result;
}

}  // namespace congeal::points::landmarks
