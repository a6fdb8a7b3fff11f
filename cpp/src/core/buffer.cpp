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

// Smaller buffers are recycled by malloc, and no more than so many are kept.
constexpr std::size_t kLeastRecycled = 1 << 18, kMostSpare = 12;
thread_local Recycler* recycler = nullptr;

}  // namespace

Recycler::Recycler() : outer_(recycler) {
  spare_.reserve(kMostSpare);
  recycler = this;
}

Recycler::~Recycler() { recycler = outer_; }

void Buffer::Release::operator()(float* floats) const {
  std::unique_ptr<float[]> owned(floats);
  if (!recycler || size < kLeastRecycled) return;
  auto& spare = recycler->spare_;
  if (spare.size() == kMostSpare) spare.erase(spare.begin());
  spare.push_back({std::move(owned), size});
}

Buffer::Buffer(std::ptrdiff_t size) {
  std::size_t bytes = (size + 2 * kSlack) * sizeof(float) + kCacheLine;
  std::size_t floats = bytes / sizeof(float);
  if (recycler && floats >= kLeastRecycled) {
    auto& spare = recycler->spare_;
    const auto found =
        std::find_if(spare.rbegin(), spare.rend(), [&](const Recycler::Block& block) {
          return block.size >= floats && block.size < 2 * floats;
        });
    if (found != spare.rend()) {
      storage_ = {found->floats.release(), {found->size}};
      spare.erase(found.base() - 1);
    }
    floats += floats / 8;  // So that it can serve an image with a margin next.
  }
  if (!storage_) storage_ = {new float[floats], {floats}};
  void* start = storage_.get();
  data_ = static_cast<float*>(std::align(kCacheLine, bytes - kCacheLine, start, bytes)) + kSlack;
  ask_for_huge_pages(start, bytes);
  std::fill_n(data_ - kSlack, kSlack, 0.0f);
  std::fill_n(data_ + size, kSlack, 0.0f);
}

Buffer::Buffer(std::ptrdiff_t size, float value) : Buffer(size) { std::fill_n(data_, size, value); }

}  // namespace congeal
