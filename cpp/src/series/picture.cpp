#include "series/picture.hpp"

#include <algorithm>

#include "core/pick.hpp"

namespace congeal::series {
namespace {

// The mean of so many frames is linked four times as precisely as one is fitted.
constexpr std::size_t kPicturedFrames = 16;

}  // namespace

Image mean_of(const std::vector<const Item*>& items, const Frame& frame, int level, bool toned,
              Job& job) {
  const Lattice lattice = frame.lattice(level);
  const std::vector<const Item*> some = a_few(items, kPicturedFrames);
  std::vector<Image> moved(some.size());
  job.parallel_for(moved.size(), 2.0 * lattice.size(), [&](std::size_t k) {
    const Item& item = *some[k];
    const Image own = item.pyramid.read(level, {{}, item.pyramid.lattice(level).shape},
                                        toned ? item.tones : std::vector<Tone>{});
    moved[k] = Image(lattice, own.channels, true);
    sample_all(own, own.lattice.frame_from_index.inverse() * item.pose * lattice.frame_from_index,
               lattice.shape, lattice.size(), moved[k].channel(0));
  });
  constexpr std::ptrdiff_t kChunk = 4096;
  const std::ptrdiff_t size = moved[0].size();
  job.parallel_for((size + kChunk - 1) / kChunk, 0.3 * kChunk * moved.size(), [&](std::size_t k) {
    const std::ptrdiff_t at = k * kChunk, length = std::min(kChunk, size - at);
    float sums[kChunk] = {}, counts[kChunk] = {};
    for (const Image& one : moved) {
      const float* values = one.channel(0) + at;
      for (std::ptrdiff_t i = 0; i < length; ++i) {
        const bool seen = values[i] == values[i];
        sums[i] += seen ? values[i] : 0, counts[i] += seen ? 1.f : 0;
      }
    }
    std::transform(sums, sums + length, counts, moved[0].channel(0) + at, std::divides<>());
  });
  return std::move(moved[0]);
}

}  // namespace congeal::series
