#pragma once

#include "core/parallel.hpp"
#include "match/graph.hpp"
#include "spatial/coordinates.hpp"

namespace congeal::points {

/// Candidate matches: source[i] with target[i]. The normals are empty unless the sets are surfaces.
struct Candidates {
  Coordinates source, target, source_normals, target_normals;

  int size() const { return source.size(); }
  Candidates select(const std::vector<int>& indices) const {
    const auto part = [&](const Coordinates& all) {
      return all.size() ? all.select(indices) : Coordinates();
    };
    return {part(source), part(target), part(source_normals), part(target_normals)};
  }
  kernels::Candidates view() const {
    return {source.view(), target.view(), source_normals.view(), target_normals.view(), size()};
  }
};

/// The association graph: a vertex for each match, and an edge where one rigid motion could serve
/// both. Their distances then differ by at most `slack`, and exceed `apart` on each side, so that
/// no point is used twice.
inline Graph associate(const Candidates& matches, float slack, float apart, Job& job) {
  Graph graph(matches.size());
  job.parallel_for(matches.size(), matches.size() / 4.0, [&](std::ptrdiff_t i) {
    kernels::clouds().compatible(matches.view(), {slack, apart}, int(i), graph.row(int(i)));
  });
  return graph;
}

}  // namespace congeal::points
