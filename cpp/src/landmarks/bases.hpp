// A base is a triangle of source points. Laid on a like triangle of the target, it gives a pose.
#pragma once

#include <functional>

#include "core/random.hpp"
#include "landmarks/meter.hpp"
#include "landmarks/problem.hpp"

namespace congeal::points::landmarks {

/// Three points, of which the first is the anchor.
using Triangle = std::array<int, 3>;
using VisitTriangle = std::function<void(const Triangle&)>;

/// From the anchor to each other corner, then between those.
Point sides_of(const Set& set, const Triangle& corners);

struct Base {
  Triangle corners;
  Point sides;
  /// How much a side may differ from its partner's, in the target's units.
  double slack;
};

/// The slacks at which to search, tightest first. The noise is seldom known, and a tight slack
/// leaves far fewer triangles to test.
std::array<double, 3> slacks(const Set& target, double tolerance);

/// The best-shaped of a few triangles of points[0] and two others of the first `pool` points.
Base pick_base(const Problem& problem, const std::vector<int>& points, int pool, double slack,
               Random& random);

/// A base at `anchor`. A local one is made of its nearest points. Others are mostly small, so that
/// they fit in a small overlap, but are wide enough to give a good pose at this slack.
Base draw_base(const Problem& problem, int anchor, double slack, bool local, Random& random);

/// Visits the target's triangles that have the base's labels and sides, or for a similarity its
/// shape, while the meter runs.
void walk(const Problem& problem, const Base& base, Meter& meter, const VisitTriangle& visit);

/// Nothing if no motion of the problem's kind lays the base on the triangle.
std::optional<Matrix> lay(const Problem& problem, const Base& base, const Triangle& triangle);

}  // namespace congeal::points::landmarks
