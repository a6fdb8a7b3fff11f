#include "mosaic/index.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "core/random.hpp"

namespace congeal::mosaics {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr int kKeyBytes = 4;
// Each descriptor is compared with so many on either side of it in an order.
constexpr std::size_t kWindow = 6;
// So many places of an order are a task, whose descriptors are gathered to stay in cache.
constexpr std::size_t kStretch = 2048;

struct Nearest {
  int distance = INT_MAX, index = -1;

  void consider(const Nearest& other) { *this = other.distance < distance ? other : *this; }
};

int squared_distance(const std::uint8_t* a, const std::uint8_t* b, std::size_t length) {
  constexpr int kChunk = 32;
  int sum = 0;
  for (const std::uint8_t* end = a + length; a < end; a += kChunk, b += kChunk) {
    for (int k = 0; k < kChunk; ++k) sum += (a[k] - b[k]) * (a[k] - b[k]);
  }
  return sum;
}

// A radix sort, whose digits are made as they are needed. `columns` has each byte of all the
// descriptors side by side.
std::vector<int> sorted(const Bytes& columns, int length, Random random) {
  const std::size_t count = columns.size() / length;
  std::vector<int> order(count), next(count);
  std::iota(order.begin(), order.end(), 0);
  Bytes digits(count);
  for (int pass = 0; pass < kKeyBytes; ++pass) {
    std::uint8_t* digit = digits.data();
    for (int bit = 0; bit < 8; ++bit) {
      const int first = random.below(length), second = first + 1 + random.below(length - 1);
      const std::uint8_t *a = columns.data() + first * count,
                         *b = columns.data() + second % length * count;
      for (std::size_t i = 0; i < count; ++i) digit[i] = std::uint8_t(2 * digit[i] + (a[i] > b[i]));
    }
    int starts[257] = {};
    for (const std::uint8_t one : digits) ++starts[one + 1];
    std::partial_sum(starts, starts + 257, starts);
    for (const int i : order) next[starts[digit[i]]++] = i;
    order.swap(next);
  }
  return order;
}

}  // namespace

Index::Index(Bytes descriptors, int length, int orders, Job& job)
    : descriptors_(std::move(descriptors)), length_(length), orders_(orders) {
  const std::size_t count = descriptors_.size() / length_;
  Bytes columns(descriptors_.size());
  for (std::size_t first = 0; first < count; first += kStretch) {
    const std::size_t last = std::min(first + kStretch, count);
    for (std::size_t k = 0; k < length_; ++k) {
      const std::uint8_t* from = descriptors_.data() + k;
      std::uint8_t* to = columns.data() + k * count;
      for (std::size_t i = first; i < last; ++i) to[i] = from[i * length];
    }
  }
  job.parallel_for(orders, 20.0 * count,
                   [&](std::ptrdiff_t k) { orders_[k] = sorted(columns, length, Random(0, k)); });
}

std::vector<int> Index::nearest_elsewhere(const std::vector<int>& groups, Job& job) const {
  const std::size_t count = groups.size();
  std::vector<Nearest> nearest(count);
  for (const std::vector<int>& order : orders_) {
    job.parallel_for((count + kStretch - 1) / kStretch, 50.0 * kStretch, [&](std::ptrdiff_t task) {
      const int* members = order.data() + task * kStretch;
      const std::size_t size = std::min(kStretch, count - task * kStretch);
      Bytes bytes(size * length_);
      std::vector<int> owners(size);
      std::vector<Nearest> found(size);
      for (std::size_t a = 0; a < size; ++a) {
        std::copy_n(&descriptors_[members[a] * length_], length_, &bytes[a * length_]);
        owners[a] = groups[members[a]], found[a] = nearest[members[a]];
      }
      for (std::size_t a = 0; a < size; ++a) {
        for (std::size_t b = a + 1; b < std::min(a + 1 + kWindow, size); ++b) {
          if (owners[a] == owners[b]) continue;
          const int distance = squared_distance(&bytes[a * length_], &bytes[b * length_], length_);
          found[a].consider({distance, members[b]}), found[b].consider({distance, members[a]});
        }
        nearest[members[a]] = found[a];
      }
    });
  }
  std::vector<int> indices;
  for (const Nearest& one : nearest) indices.push_back(one.index);
  return indices;
}

}  // namespace congeal::mosaics
