#include "landmarks/verdict.hpp"

#include "core/median.hpp"
#include "landmarks/evidence.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr int kPool = 6;
constexpr int kFew = 12;              // Of more pairs in a large set, half may be there by chance.
constexpr double kSlackErrors = 2.5;  // A rival's sides may differ by this many RMSDs.
// Two matches are as good as each other if they are within a tenth in pairs and in evidence, or if
// the odds between them are under 100 to 1.
constexpr double kAlike = 0.9, kOdds = 4.6;
constexpr double kNearlyAll = 0.85, kLargePart = 20;
constexpr double kMirrorCloser = 3;         // A flat site may fit its mirror image a little better.
constexpr double kAlikeIfUnfinished = 0.5;  // The better poses of a lattice may be yet to come.

/// A small base among the match's closest pairs.
Base base_within(const Problem& problem, const Match& match, Random& random) {
  const Set& source = problem.source;
  const std::vector<double> squares = problem.squares(match);
  const bool diluted = match.size() > kFew && 4 * match.size() < source.size();
  const double worst = diluted ? median(squares) : INFINITY;
  std::vector<int> points;
  for (int k = 0; k < match.size(); ++k) {
    if (squares[k] <= worst) points.push_back(match.pairs[k][0]);
  }
  const Point anchor = source[points[random.below(int(points.size()))]];
  const int pool = std::min(kPool, int(points.size()));
  std::partial_sort(points.begin(), points.begin() + pool, points.end(), [&](int a, int b) {
    return (source[a] - anchor).squaredNorm() < (source[b] - anchor).squaredNorm();
  });
  const std::array<double, 3> levels = slacks(problem.target, problem.tolerance);
  const double slack = std::clamp(kSlackErrors * match.rmsd(), levels[0], levels[2]);
  return pick_base(problem, points, pool, slack, random);
}

bool is_clearly_more(double evidence, double other) {
  return other < std::min(kAlike * evidence, evidence - kOdds);
}

/// Offers the poses of a base of `match` to each search.
bool try_again(const Match& match, const std::vector<Search*>& searches) {
  Search& first = *searches[0];
  if (match.size() < 3) return true;
  const Base base = base_within(first.problem, match, first.random);
  std::vector<Triangle> triangles;
  constexpr double kKeepWork = 100;
  walk(first.problem, base, first.meter, [&](const Triangle& triangle) {
    if (first.meter.spend(kKeepWork)) triangles.push_back(triangle);
  });
  for (Search* search : searches) {
    search->try_base(base, [&](const VisitTriangle& visit) {
      for (const Triangle& triangle : triangles) visit(triangle);
    });
  }
  return first.meter.running();
}

}  // namespace

bool challenge(Search& search) { return try_again(search.best(), {&search}); }

Status verdict(Search& search) {
  const Problem& problem = search.problem;
  Problem mirror = problem;
  mirror.mirrored = true;
  Search mirrors(mirror, {1, search.best().size()}, 0, search.meter);
  const bool finished = try_again(search.best(), {&search, &mirrors});

  const Match& best = search.best();
  const Status status = weigh(problem, best);
  if (status != Status::ok) return status;
  // The points near a plane fit their mirror image, far more closely than chance would have it.
  const double own = evidence(problem, best);
  const Match& image = mirrors.best();
  if ((kNearlyAll * image.size() > best.size() || kMirrorCloser * image.rmsd() < best.rmsd()) &&
      is_clearly_more(evidence(mirror, image), own)) {
    return Status::no_match;
  }

  for (const Match& rival : search.matches()) {
    if (rival.size() < (finished ? kAlike : kAlikeIfUnfinished) * best.size()) break;
    if (disagreement(problem, best, rival.pose) <= std::max(problem.tolerance, 3 * best.rmsd()))
      continue;
    // A whole copy elsewhere casts no doubt on this one, but a small part that recurs proves
    // little.
    const bool elsewhere = !shared_points(best, rival, 0) || !shared_points(best, rival, 1);
    if (elsewhere && best.size() >= std::min(kNearlyAll * problem.most_pairs, kLargePart)) continue;
    const double other = evidence(problem, rival);
    if (finished ? !is_clearly_more(own, other) : other >= kAlikeIfUnfinished * own) {
      return Status::underconstrained;
    }
  }
  return Status::ok;
}

}  // namespace congeal::points::landmarks
