#pragma once

#include <cstdint>
#include <vector>

#include "core/require.hpp"

namespace congeal::points {

/// An undirected graph as a matrix of bits, which is symmetric and has a clear diagonal.
class Graph {
 public:
  static constexpr std::ptrdiff_t kMostVertices = 65536;  // 512 MB.

  /// Throws std::invalid_argument if a graph of so many vertices would be too large.
  static void check_size(std::ptrdiff_t vertices) {
    require(vertices <= kMostVertices, "the graph would have ", vertices,
            " vertices, and the limit is ", kMostVertices,
            "; for point sets, give labels or fewer points, or use the method \"hashing\"");
  }

  explicit Graph(int vertices) : size_(vertices), words_((vertices + 63) / 64) {
    check_size(vertices);
    bits_.resize(std::size_t(size_) * words_);
  }

  int size() const { return size_; }
  /// The length of a row, in which vertex j is bit j % 64 of word j / 64.
  int words() const { return words_; }
  std::uint64_t* row(int i) { return bits_.data() + std::size_t(i) * words_; }
  const std::uint64_t* row(int i) const { return bits_.data() + std::size_t(i) * words_; }
  bool adjacent(int i, int j) const { return row(i)[j / 64] >> j % 64 & 1; }

 private:
  int size_, words_;
  std::vector<std::uint64_t> bits_;
};

}  // namespace congeal::points
