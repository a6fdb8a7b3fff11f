// The table of geometric hashing (Lamdan and Wolfson 1988): frames, filed under what no motion
// changes about them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/random.hpp"

namespace congeal::points {

/// Numbers filed under a frame's three labels and three lengths. It takes 6 bytes an entry, since
/// the keys are not kept: a look-up may also visit other entries, and the caller checks each.
class FrameTable {
 public:
  struct Key {
    std::array<std::int32_t, 3> labels;
    std::array<double, 3> lengths;
  };

  FrameTable() = default;
  /// Files each entry from 0 to before `count` under key_of(entry), in bins of side `bin`.
  template <class KeyOf>
  FrameTable(std::uint32_t count, double bin, KeyOf key_of)
      : bin_(bin), starts_(count / 2 + 2), entries_(count) {
    std::vector<std::uint32_t> buckets(count);
    for (std::uint32_t entry = 0; entry < count; ++entry) {
      const Key key = key_of(entry);
      ++starts_[buckets[entry] = bucket(key, cell(key, 0))];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::uint32_t entry = count; entry-- > 0;) entries_[--starts_[buckets[entry]]] = entry;
  }

  /// Visits every entry with the key's labels whose lengths are within `slack` of its own, whatever
  /// bins they fall in. Returns the number of bins looked at.
  template <class Visit>
  int look_up(const Key& key, double slack, Visit visit) const {
    const Cell low = cell(key, -slack), high = cell(key, slack);
    int bins = 0;
    for (auto x = low[0]; x <= high[0]; ++x) {
      for (auto y = low[1]; y <= high[1]; ++y) {
        for (auto z = low[2]; z <= high[2]; ++z, ++bins) {
          const std::uint32_t at = bucket(key, {x, y, z});
          for (std::uint32_t k = starts_[at]; k < starts_[at + 1]; ++k) visit(entries_[k]);
        }
      }
    }
    return bins;
  }

 private:
  using Cell = std::array<std::int64_t, 3>;

  Cell cell(const Key& key, double offset) const {
    constexpr double kLastBin = 1e18;
    Cell place;
    for (int k = 0; k < 3; ++k) {
      place[k] = std::int64_t(std::fmin((key.lengths[k] + offset) / bin_, kLastBin));
    }
    return place;
  }

  std::uint32_t bucket(const Key& key, const Cell& place) const {
    std::uint64_t hash = 0;
    for (int k = 0; k < 3; ++k) {
      hash = Random::mix(hash + std::uint64_t(place[k]) + (std::uint64_t(key.labels[k]) << 32));
    }
    return std::uint32_t((hash >> 32) * (starts_.size() - 1) >> 32);
  }

  double bin_ = 1;
  /// Bucket b is the run of entries from starts_[b] to before starts_[b + 1].
  std::vector<std::uint32_t> starts_{0, 0}, entries_;
};

}  // namespace congeal::points
