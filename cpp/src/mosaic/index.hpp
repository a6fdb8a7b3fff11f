#pragma once

#include <cstdint>
#include <vector>

#include "core/parallel.hpp"

namespace congeal::mosaics {

/// Finds like descriptors in linear time. It sorts them in several ways, each by the outcomes of
/// random comparisons between their bytes, and compares those that come out close together.
class Index {
 public:
  Index() = default;
  /// Each descriptor has `length` bytes, a multiple of 32. More `orders` miss fewer matches.
  Index(std::vector<std::uint8_t> descriptors, int length, int orders, Job& job);

  /// For each descriptor, the nearest that is found among those of other `groups`, or -1.
  std::vector<int> nearest_elsewhere(const std::vector<int>& groups, Job& job) const;

 private:
  std::vector<std::uint8_t> descriptors_;
  std::size_t length_ = 0;
  std::vector<std::vector<int>> orders_;
};

}  // namespace congeal::mosaics
