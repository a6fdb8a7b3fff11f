#include "landmarks/bases.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr double kWidestSlack = 0.5;  // In spacings: beyond it, any triangle fits any other.
constexpr double kLeastSlack = 1e-3;  // Less would leave no fewer, and poses are voted in floats.
constexpr int kLocalPool = 5, kWidestPool = 160;  // With the anchor.
constexpr int kShapes = 3;
constexpr double kSteadySlacks = 2;  // A base this high gives a pose that holds nearby.
// With the scale unknown no distance bounds a triangle, so its corners are sought among the
// anchor's nearest points: all of a small set, and a dozen of a large one.
constexpr int kSimilarBudget = 2500, kFewestSimilar = 12;
constexpr double kSearchWork = 150, kLookWork = 4;

/// The lever that the triangle has on the turn that it fixes worst.
double lever_of(const Set& set, const Triangle& corners) {
  const double longest = sides_of(set, corners).maxCoeff();
  const Point u = set[corners[1]] - set[corners[0]], v = set[corners[2]] - set[corners[0]];
  return set.dims() == 2 || longest == 0 ? longest / 2 : u.cross(v).norm() / longest;
}

struct Corner {
  int point;
  double distance;
};

}  // namespace

Point sides_of(const Set& set, const Triangle& corners) {
  const Point &a = set[corners[0]], &b = set[corners[1]], &c = set[corners[2]];
  return {(b - a).norm(), (c - a).norm(), (c - b).norm()};
}

std::array<double, 3> slacks(const Set& target, double tolerance) {
  const double spacing = target.spacing();
  const double widest = std::clamp(2 * tolerance, kLeastSlack * spacing, kWidestSlack * spacing);
  return {widest / 24, widest / 3, widest};
}

Base pick_base(const Problem& problem, const std::vector<int>& points, int pool, double slack,
               Random& random) {
  const int others = std::min(pool, int(points.size())) - 1;
  Triangle best{};
  double most = -1;
  for (int shape = 0; shape < kShapes; ++shape) {
    const int b = random.below(others), c = (b + 1 + random.below(others - 1)) % others;
    // The farther corner comes first, as in the frames. It also sets a similarity's scale best.
    const Triangle corners{points[0], points[1 + std::max(b, c)], points[1 + std::min(b, c)]};
    const double lever = lever_of(problem.source, corners);
    if (lever > most) most = lever, best = corners;
  }
  return {best, sides_of(problem.source, best), slack};
}

Base draw_base(const Problem& problem, int anchor, double slack, bool local, Random& random) {
  const Set& source = problem.source;
  const int widest = std::min(source.size(), kWidestPool);
  const bool similar = problem.model == Model::similarity;
  int pool = kLocalPool;
  if (!local && random.below(4) == 0) pool *= 2;
  std::vector<int> points;
  for (;; pool *= 2) {
    source.nearest(anchor, pool, points);
    const Base base = pick_base(problem, points, pool, slack, random);
    if (local || similar || pool >= widest ||
        lever_of(source, base.corners) >= kSteadySlacks * slack) {
      return base;
    }
  }
}

void walk(const Problem& problem, const Base& base, Meter& meter, const VisitTriangle& visit) {
  const Set& target = problem.target;
  const Group anchors = problem.partners[base.corners[0]];
  const std::array groups{problem.partners[base.corners[1]], problem.partners[base.corners[2]]};
  const bool similar = problem.model == Model::similarity;
  const int pool = std::max(kFewestSimilar, kSimilarBudget / target.size());
  std::array<std::vector<Corner>, 2> corners;
  std::vector<int> nearest;
  for (int anchor = anchors.first; anchor < anchors.last && meter.running(); ++anchor) {
    double work = 0;
    corners[0].clear(), corners[1].clear();
    const auto look = [&](int j, double square) {
      const double distance = std::sqrt(square);
      work += 4 * kLookWork;
      for (int k = 0; k < 2; ++k) {
        if (j == anchor || j < groups[k].first || j >= groups[k].last) continue;
        if (similar || std::abs(distance - base.sides[k]) <= base.slack) {
          corners[k].push_back({j, distance});
        }
      }
    };
    if (similar) {
      target.nearest(anchor, pool, nearest);
      for (int j : nearest) look(j, (target[j] - target[anchor]).squaredNorm());
      work += 6 * kSearchWork;
    } else {
      const bool shared = groups[0].first == groups[1].first && groups[0].last == groups[1].last;
      for (int k = 0; k < 2 - shared; ++k) {
        target.near(groups[k], target[anchor], base.sides[k] + base.slack, look);
        work += 2 * kSearchWork;
      }
    }
    meter.spend(work);
    for (const Corner& b : corners[0]) {
      const double scale = similar ? b.distance / base.sides[0] : 1;
      // A triangle no larger than the slack has no shape.
      if (similar && !(b.distance > base.slack)) continue;
      if (!meter.spend(kLookWork * corners[1].size())) return;
      for (const Corner& c : corners[1]) {
        if (c.point == b.point || std::abs(c.distance - scale * base.sides[1]) > base.slack)
          continue;
        const double across = (target[c.point] - target[b.point]).norm();
        if (std::abs(across - scale * base.sides[2]) <= base.slack)
          visit({anchor, b.point, c.point});
      }
    }
  }
}

std::optional<Matrix> lay(const Problem& problem, const Base& base, const Triangle& triangle) {
  std::array<Pair, 3> pairs;
  for (int k = 0; k < 3; ++k) pairs[k] = {base.corners[k], triangle[k]};
  const Matrix pose = problem.fit(pairs.data(), 3);
  double error = 0;
  for (Pair pair : pairs) error += problem.square(pose, pair);
  if (!(error <= 2 * base.slack * base.slack)) return {};
  return pose;
}

}  // namespace congeal::points::landmarks
