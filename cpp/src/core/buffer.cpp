#include "core/buffer.hpp"

#include <algorithm>
#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace congeal {
namespace {

constexpr std::ptrdiff_t kSlack = 32;  // Two of the widest vectors.
constexpr std::size_t kCacheLine = 64;

// Faulting in a large buffer 4 kB at a time costs more than filtering it.
void ask_for_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, start, bytes)) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

Buffer::Buffer(std::ptrdiff_t size) {
  std::size_t bytes = (size + 2 * kSlack) * sizeof(float) + kCacheLine;
  storage_.reset(new float[bytes / sizeof(float)]);
  void* start = storage_.get();
  data_ = static_cast<float*>(std::align(kCacheLine, bytes - kCacheLine, start, bytes)) + kSlack;
  ask_for_huge_pages(start, bytes);
  std::fill_n(data_ - kSlack, kSlack, 0.0f);
  std::fill_n(data_ + size, kSlack, 0.0f);
}

Buffer::Buffer(std::ptrdiff_t size, float value) : Buffer(size) { std::fill_n(data_, size, value); }

}  // namespace congeal
