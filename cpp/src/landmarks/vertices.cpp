#include "landmarks/vertices.hpp"

#include <numeric>

namespace congeal::points::landmarks {
namespace {

// Coordinates are divided by the largest, so these are shares of it.
constexpr double kFloatError = 2e-5, kBeyondAll = 10;

/// The graph tells points apart by their places, so two labels in one place are moved apart by a
/// few units of the last digit.
Vector nudge(int group) { return 1e-6f * Vector(group % 4, group / 4 % 4, group / 16 % 4); }

}  // namespace

Vertices::Vertices(const Problem& problem) {
  Graph::check_size(problem.candidates);
  const Set &source = problem.source, &target = problem.target;
  std::vector<int> points(source.size());
  std::iota(points.begin(), points.end(), 0);
  std::sort(points.begin(), points.end(), [&](int a, int b) {
    return std::pair(problem.partners[a].size(), a) < std::pair(problem.partners[b].size(), b);
  });
  const int count = int(problem.candidates);
  pairs_.resize(count), ends_.resize(count);
  candidates_.source = Coordinates(count), candidates_.target = Coordinates(count);
  extent_ = std::max(source.extent(), target.extent());
  const double scale = 1 / extent_;
  int vertex = 0, labels = 0;
  for (int i : points) {
    const Group group = problem.partners[i];
    const int end = vertex + group.size();
    labels += vertex && source.label(i) != source.label(pairs_[vertex - 1][0]);
    const Vector offset = nudge(labels), from = (scale * source[i]).cast<float>() + offset;
    for (int j = group.first; j < group.last; ++j, ++vertex) {
      pairs_[vertex] = {i, j}, ends_[vertex] = end;
      candidates_.source.set(vertex, from);
      candidates_.target.set(vertex, (scale * target[j]).cast<float>() + offset);
    }
  }
}

float Vertices::scaled(double slack) const {
  return float(std::min(slack / extent_ + kFloatError, kBeyondAll));
}

}  // namespace congeal::points::landmarks
