#include <algorithm>
#include <cmath>

#include "image/features.hpp"
#include "mosaic/propose.hpp"

namespace congeal::mosaics {
namespace {

// Two positions may be wrong, between them, by this share of a tile and this many pixels.
constexpr double kLeewayShare = 0.09, kLeewayPixels = 6;
// The search is made on the finest level where it spans no more pixels than this, each way.
constexpr int kMostReach = 15;
// Peaks this high against the highest are its rivals.
constexpr double kRival = 0.7;
constexpr std::size_t kMostGuesses = 4;
constexpr int kNarrowest = 3;

// The local contrast of a box, which may reach beyond the level and is 0 there.
Buffer contrast(const Sheet& sheet, int level, const Box& box) {
  const Lattice& whole = sheet.lattice(level);
  const Image part = local_contrast(sheet.grey(level, whole.cover(whole.crop(box), 0)));
  Buffer out(volume(box.shape));
  sample(part, 0, part.lattice.frame_from_index.inverse() * whole.crop(box).frame_from_index,
         box.shape, 0, out.data());
  if (part.has_missing)
    std::replace_if(&out[0], &out[volume(box.shape)], [](float v) { return std::isnan(v); }, 0.f);
  return out;
}

Proposal search(const Sheets& sheets, int source, int target, const Point& expected) {
  const Sheet &from = sheets[source], &to = sheets[target];
  const double room = leeway(from, to);
  int level = 0;
  while (room / (1 << level) > kMostReach && level < std::min(from.top_level(), to.top_level()))
    ++level;
  const int pixel = 1 << level, reach = int(std::ceil(room / pixel));
  const Shape &own = from.lattice(level).shape, &other = to.lattice(level).shape;
  const int side = 2 * reach + 1;
  const Shape shifts{1, side, (side + kernels::kBlock - 1) / kernels::kBlock * kernels::kBlock};

  // The part of the source that may fall on the target, and all that it may fall on.
  Box part{{}, {1, 1, 1}}, wide = part;
  Shape least{};
  for (int a = 1; a < 3; ++a) {
    least[a] = int(std::lround(expected[a] / pixel)) - reach;
    part.corner[a] = std::max(-least[a] - side + 1, 0);
    part.shape[a] = std::min(other[a] - least[a], own[a]) - part.corner[a];
    if (part.shape[a] < kNarrowest) return {source, target, {}, 0};
    wide.corner[a] = part.corner[a] + least[a], wide.shape[a] = part.shape[a] + shifts[a] - 1;
  }
  Buffer sums(volume(shifts), 0);
  kernels::get().correlate(contrast(from, level, part).data(), part.shape.data(),
                           contrast(to, level, wide).data(), shifts.data(), sums.data());
  const auto at = [&](int row, int col) -> float& { return sums[row * shifts[2] + col]; };
  const auto shared = [&](int a, int k) {
    return std::min(own[a], other[a] - least[a] - k) - std::max(0, -least[a] - k);
  };
  for (int row = 0; row < side; ++row) {
    for (int col = 0; col < side; ++col) {
      const int rows = shared(1, row), cols = shared(2, col);
      at(row, col) *= std::min(rows, cols) < kNarrowest ? 0 : 1 / std::sqrt(float(rows) * cols);
    }
  }

  std::vector<std::pair<float, Point>> peaks;
  for (int row = 1; row < side - 1; ++row) {
    for (int col = 1; col < side - 1; ++col) {
      const float top = at(row, col);
      bool highest = top > 0;
      for (int k = 0; k < 9 && highest; ++k) highest = at(row + k / 3 - 1, col + k % 3 - 1) <= top;
      if (!highest) continue;
      const auto vertex = [&](float before, float after) {
        return (after - before) / (2 * (2 * top - before - after) + 1e-6 * top);
      };
      const Point shift(0, least[1] + row + vertex(at(row - 1, col), at(row + 1, col)),
                        least[2] + col + vertex(at(row, col - 1), at(row, col + 1)));
      peaks.emplace_back(top, shift * pixel);
    }
  }
  std::stable_sort(peaks.begin(), peaks.end(), [](auto& a, auto& b) { return a.first > b.first; });
  if (peaks.empty()) return {source, target, {}, 0};
  const float highest = peaks[0].first;
  while (peaks.back().first < kRival * highest) peaks.pop_back();
  // Of a repeated pattern's many peaks, those nearest the expected shift matter most.
  std::stable_sort(peaks.begin() + 1, peaks.end(), [&](auto& a, auto& b) {
    return (a.second - expected).norm() < (b.second - expected).norm();
  });
  Proposal proposal{source, target, {}, highest};
  for (std::size_t k = 0; k < std::min(peaks.size(), kMostGuesses); ++k)
    proposal.guesses.push_back(translation(peaks[k].second));
  return proposal;
}

}  // namespace

double leeway(const Sheet& source, const Sheet& target) {
  return kLeewayPixels + kLeewayShare * std::min(source.short_side(), target.short_side());
}

Proposals propose_near(const Sheets& sheets, const std::vector<Point>& positions,
                       const Pairs& pairs, Job& job) {
  Proposals proposals(pairs.size());
  job.parallel_for(pairs.size(), 1e5, [&](std::ptrdiff_t k) {
    const auto [source, target] = pairs[k];
    proposals[k] = search(sheets, source, target, positions[source] - positions[target]);
  });
  return proposals;
}

}  // namespace congeal::mosaics
