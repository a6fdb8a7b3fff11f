// The largest set of vertices of a graph that are all joined to one another.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "congeal/execution.hpp"

namespace congeal::points {

struct CliqueOptions {
  /// In seconds; 0 for none.
  double time_limit = 0;
  Execution execution;
};

struct Clique {
  /// In increasing order.
  std::vector<int> vertices;
  /// Whether the search proved that no clique is larger. If not, a limit ended it.
  bool optimal = false;
};

/// A maximum clique of an undirected graph of up to 65,536 vertices. Vertices i and j are joined if
/// adjacency[i * strides[0] + j * strides[1]] is not zero. The diagonal is ignored, and a matrix
/// that is not symmetric is refused.
Clique max_clique(const std::uint8_t* adjacency, std::ptrdiff_t size,
                  std::array<std::ptrdiff_t, 2> strides, const CliqueOptions& options = {});

inline Clique max_clique(const bool* adjacency, std::ptrdiff_t size,
                         std::array<std::ptrdiff_t, 2> strides, const CliqueOptions& options = {}) {
  return max_clique(reinterpret_cast<const std::uint8_t*>(adjacency), size, strides, options);
}

}  // namespace congeal::points
