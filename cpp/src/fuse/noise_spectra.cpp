#include "fuse/noise_spectra.hpp"

#include <algorithm>

#include "image/filter.hpp"
#include "image/margins.hpp"

namespace congeal {
namespace {

using kernels::kSide, kernels::kTile;

// The spectrum is pooled over this many pixels.
constexpr double kPooling = 12;

}  // namespace

std::vector<int> slabs(int planes, int depth, int step) {
  std::vector<int> firsts;
  for (int z = 0; z < planes - depth; z += std::min(step, depth)) firsts.push_back(z);
  firsts.push_back(planes - depth);
  return firsts;
}

NoiseSpectra::NoiseSpectra(const Merged& merged, float scale, const kernels::Blocks& blocks,
                           Job& job)
    : depth_(blocks.depth) {
  const auto [planes, rows, cols] = merged.shape();
  const std::vector<int> firsts = slabs(planes, depth_, depth_);
  const Shape cells{(rows + kSide - 1) / kSide, (cols + kSide - 1) / kSide, depth_ * kTile};
  Image power({cells, Matrix::Identity()}, int(firsts.size()), false);
  values(power) = kLeastVariance;
  constexpr int kQuarter = kSide / 4;  // Each cell takes the mean of four blocks around its own.
  for (const Image& image : merged.noise) {
    const Padded noise(image.channel(0), merged.shape(), kBlockMargin, scale / 2);
    job.parallel_for(power.channels * cells[0], 16.0 * cols, [&](std::ptrdiff_t line) {
      const int z = firsts[line / cells[0]], y = int(line % cells[0]) * kSide;
      float* cell = power.channel(0) + line * cells[1] * cells[2];
      for (int x = 0; x < merged.shape()[2]; x += kSide, cell += cells[2]) {
        for (const int dy : {-kQuarter, kQuarter}) {
          for (const int dx : {-kQuarter, kQuarter}) {
            kernels::fusion().add_power(blocks, noise.data() + noise.index(z, y + dy, x + dx),
                                        cell);
          }
        }
      }
    });
  }
  cells_ = blur(power, Point(kPooling / kSide, kPooling / kSide, 0));
}

}  // namespace congeal
