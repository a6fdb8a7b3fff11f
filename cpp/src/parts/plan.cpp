#include <algorithm>
#include <numeric>

#include "congeal/parts.hpp"
#include "core/random.hpp"
#include "core/require.hpp"
#include "joint/item.hpp"
#include "series/series.hpp"

namespace congeal {
namespace {

// So many items, but within limits no more than have so many pixels.
struct Quota {
  std::ptrdiff_t pixels, fewest, most;

  std::size_t of(const Grid& grid) const {
    return std::clamp(pixels / std::max<std::ptrdiff_t>(grid.size(), 1), fewest, most);
  }
};

// A template of n items has 1 / n of their noise, so more of them would gain little.
constexpr Quota kSampleOfImages{1 << 23, 32, 1024}, kSampleOfVolumes{1 << 26, 24, 1024};
// Edges have so many channels that a large set falls out of the cache in every sweep. The models of
// this many faces align others within 2% as well as those of 300 do.
constexpr std::size_t kMostEdgeItems = 64;
constexpr Quota kPart{1 << 25, 16, 1 << 16}, kStretch{1 << 25, 8, 1024};
constexpr std::size_t kSampledPairs = 16;

// One at random from each of `size` equal stretches, so that no period of the set is met. The set
// takes its frame from its first item, so that is among them, unless the reference takes its place.
Indices spread_over(std::size_t count, std::size_t size, std::optional<int> reference) {
  Random random(count);
  Indices sample;
  for (std::size_t k = 0; k < size; ++k) {
    const std::size_t first = k * count / size, length = (k + 1) * count / size - first;
    const bool holds = reference && std::size_t(*reference) - first < length;
    sample.push_back(holds ? *reference : k ? first + random.below(int(length)) : 0);
  }
  return sample;
}

// Frames all along a series, each with a later one. However fast the scene moves, some of those
// pairs overlap and yet differ.
Indices pairs_along(std::size_t count, std::optional<int> reference) {
  Indices sample{count - 1};
  if (reference) sample.push_back(*reference);
  for (std::size_t k = 0; k < kSampledPairs; ++k) {
    const std::size_t first = k * count / kSampledPairs, length = count / kSampledPairs + 1;
    const std::size_t gap = std::size_t{1} << 2 * (k % 4);
    sample.push_back(first);
    sample.push_back(std::min(first + std::min(gap, (length + 1) / 2), count - 1));
  }
  std::sort(sample.begin(), sample.end());
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return sample;
}

std::vector<Indices> split(const Indices& all, std::size_t most) {
  std::vector<Indices> parts((all.size() + most - 1) / most);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    parts[k].assign(all.begin() + k * all.size() / parts.size(),
                    all.begin() + (k + 1) * all.size() / parts.size());
  }
  return parts;
}

}  // namespace

Plan plan_parts(std::size_t count, const Grid& largest, const CongealOptions& options) {
  require(count >= 2, "congealing needs at least two items, and got ", count);
  require(!options.reference || std::size_t(*options.reference) < count,
          "reference must be the index of one of the ", count, " items");
  Indices all(count), rest;
  std::iota(all.begin(), all.end(), 0);
  if (is_series(options))
    return {count, pairs_along(count, options.reference), split(all, kStretch.of(largest))};

  std::size_t size = (largest.dims() == 2 ? kSampleOfImages : kSampleOfVolumes).of(largest);
  if (is_of_edges(options.features)) size = std::min(size, kMostEdgeItems);
  if (count <= size) return {count, all, {}};
  const Indices sample = spread_over(count, size, options.reference);
  std::set_difference(all.begin(), all.end(), sample.begin(), sample.end(),
                      std::back_inserter(rest));
  return {count, sample, split(rest, kPart.of(largest))};
}

}  // namespace congeal
