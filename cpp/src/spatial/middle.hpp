// Where some points lie, by medians, which strays do not move.
#pragma once

#include "core/median.hpp"
#include "geometry/matrix.hpp"

namespace congeal::points {

template <class Value>
double median_of(const std::vector<Point>& points, const Value& value) {
  std::vector<double> values(points.size());
  std::transform(points.begin(), points.end(), values.begin(), value);
  return median(std::move(values));
}

/// The median on each axis.
inline Point median_point(const std::vector<Point>& points) {
  Point middle;
  for (int a = 0; a < 3; ++a) middle[a] = median_of(points, [a](const Point& p) { return p[a]; });
  return middle;
}

/// How far the points other than `centre` lie from it, along their farthest axis; NaN if none does.
inline double median_extent(const std::vector<Point>& points, const Point& centre) {
  return median_of(points, [&](const Point& p) {
    return p == centre ? NAN : (p - centre).lpNorm<Eigen::Infinity>();
  });
}

}  // namespace congeal::points
