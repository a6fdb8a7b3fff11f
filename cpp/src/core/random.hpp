#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace congeal {

/// SplitMix64 (Steele, Lea and Flood 2014). Unlike <random>'s distributions, it gives the same
/// numbers with every standard library, and a new stream costs nothing.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }
  /// In [0, count).
  int below(int count) { return int((next() >> 32) * std::uint64_t(count) >> 32); }

  template <class T>
  void shuffle(std::vector<T>& values) {
    for (int i = int(values.size()); i > 1; --i) std::swap(values[i - 1], values[below(i)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace congeal
