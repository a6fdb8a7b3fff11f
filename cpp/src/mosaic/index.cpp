#include "mosaic/index.hpp"

#include <algorithm>
#include <climits>

#include "core/random.hpp"

namespace congeal::mosaics {
namespace {

constexpr int kOrders = 8, kBits = 32, kWindow = 6;

struct Nearest {
  int distance = INT_MAX, index = -1;

  void consider(const Nearest& other) {
    if (other.distance < distance) *this = other;
  }
};

int squared_distance(const std::uint8_t* a, const std::uint8_t* b, int length) {
  int sum = 0;
  for (int k = 0; k < length; ++k) sum += (a[k] - b[k]) * (a[k] - b[k]);
  return sum;
}

// Sorted by the outcomes of random comparisons between their bytes, like descriptors lie close.
std::vector<std::uint64_t> sorted(const std::vector<std::uint8_t>& descriptors, int length,
                                  Random random) {
  int first[kBits], second[kBits];
  for (int bit = 0; bit < kBits; ++bit) {
    first[bit] = random.below(length);
    second[bit] = (first[bit] + 1 + random.below(length - 1)) % length;
  }
  std::vector<std::uint64_t> keys(descriptors.size() / length);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::uint8_t* bytes = &descriptors[i * length];
    std::uint64_t key = 0;
    for (int bit = 0; bit < kBits; ++bit) key = key << 1 | (bytes[first[bit]] > bytes[second[bit]]);
    keys[i] = key << 32 | i;
  }
  std::sort(keys.begin(), keys.end());
  return keys;
}

}  // namespace

std::vector<int> nearest_elsewhere(const std::vector<std::uint8_t>& descriptors, int length,
                                   const std::vector<int>& groups, Job& job) {
  const std::size_t count = groups.size();
  std::vector<std::vector<Nearest>> found(kOrders);
  job.parallel_for(kOrders, 100.0 * count, [&](std::ptrdiff_t order) {
    const std::vector<std::uint64_t> keys = sorted(descriptors, length, Random(0, order));
    std::vector<Nearest>& nearest = found[order];
    nearest.resize(count);
    for (std::size_t at = 0; at < count; ++at) {
      const std::size_t a = std::uint32_t(keys[at]);
      for (std::size_t next = at + 1; next < std::min(at + 1 + kWindow, count); ++next) {
        const std::size_t b = std::uint32_t(keys[next]);
        if (groups[a] == groups[b]) continue;
        const int distance =
            squared_distance(&descriptors[a * length], &descriptors[b * length], length);
        nearest[a].consider({distance, int(b)}), nearest[b].consider({distance, int(a)});
      }
    }
  });
  std::vector<int> indices(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (int order = 1; order < kOrders; ++order) found[0][i].consider(found[order][i]);
    indices[i] = found[0][i].index;
  }
  return indices;
}

}  // namespace congeal::mosaics
