// Three passes, each guided by the one before: a hard threshold on sliding cosine transforms; a
// Wiener filter on groups of like blocks (as in Dabov, Foi, Katkovnik and Egiazarian, 2007); and a
// mean of like pixels. The noise's spectrum is measured at every place, and nothing is assumed.
#include "fuse/spectral.hpp"

#include <algorithm>
#include <cmath>

#include "fuse/alike.hpp"
#include "fuse/noise_spectra.hpp"
#include "image/filter.hpp"
#include "image/margins.hpp"

namespace congeal {
namespace {

using kernels::kDepth, kernels::kSearch, kernels::kSide;

// Blocks hang this far over the edge, so that pixels there have several estimates too.
constexpr int kOverhang = 4;
// In standard deviations of the noise.
constexpr float kThreshold = 3;
// Blocks are so many pixels apart in the first pass, and in the second.
constexpr int kPilotStep = 2, kGroupStep = 4;
// The second pass keeps some of the first's errors, so its step from there is lengthened.
constexpr float kLonger = 1 / 3.0f;
// How far the result at half size corrects that at full size, once blurred by so many of its
// pixels.
constexpr float kCoarseShare = 0.8f;
constexpr double kCoarseBlur = 1;

// Blocks span planes unless the next plane is less like a pixel than one 4 columns away is.
int block_depth(const Image& mean) {
  constexpr int kLag = 4;
  const auto [planes, rows, cols] = mean.lattice.shape;
  if (planes < kDepth) return 1;
  const std::ptrdiff_t area = std::ptrdiff_t{rows} * cols;
  double across = 0, along = 0;
  for (int z = 0; z + 1 < planes; ++z) {
    for (int y = z % kSide; y < rows; y += kSide) {
      const float* row = mean.channel(0) + z * area + std::ptrdiff_t{y} * cols;
      for (int x = 0; x + kLag < cols; ++x)
        across += std::abs(row[x + area] - row[x]), along += std::abs(row[x + kLag] - row[x]);
    }
  }
  return across < along ? kDepth : 1;
}

// The weighted mean of what estimate(plane, row, col, estimates) adds for blocks `step` apart.
template <class Estimate>
Image combine_blocks(const Shape& shape, int depth, int step, Job& job, Estimate estimate) {
  Padded sums(shape, kBlockMargin), weights(shape, kBlockMargin);
  for (Padded* one : {&sums, &weights}) std::fill_n(one->data(), one->size(), 0.0f);
  // Strips that are three apart in depth, or two in height, share no pixel. They run together, so
  // that every pixel's sum has one order.
  constexpr int kStrip = 2 * kSide + 2 * kSearch;
  const std::vector<int> firsts = slabs(shape[0], depth, kDepth / 2);
  const int last_row = shape[1] - kSide + kOverhang + step - 1;
  const int last_col = shape[2] - kSide + kOverhang + step - 1;
  for (int turn = 0; turn < 6; ++turn) {
    std::vector<std::pair<int, int>> strips;
    for (std::size_t k = turn / 2; k < firsts.size(); k += 3) {
      for (int y = turn % 2 * kStrip - kOverhang; y <= last_row; y += 2 * kStrip) {
        strips.emplace_back(firsts[k], y);
      }
    }
    job.parallel_for(strips.size(), 20.0 * depth * kStrip * shape[2], [&](std::size_t i) {
      const auto [z, top] = strips[i];
      for (int x = -kOverhang; x <= last_col; x += step) {
        for (int y = top; y < top + kStrip && y <= last_row; y += step) {
          // Staggered, so that the blocks' edges fall on every row and column.
          const auto back = [&](int at) { return (at + kOverhang) / step % 2 * step / 2; };
          estimate(z, y - back(x), x - back(y), kernels::Estimates{sums.data(), weights.data()});
        }
      }
    });
  }
  Image mean = blank(shape);
  for (int z = 0; z < shape[0]; ++z) {
    for (int y = 0; y < shape[1]; ++y) {
      const auto row = [&](const Padded& image) {
        return Eigen::ArrayXf::Map(image.data() + image.index(z, y, 0), shape[2]);
      };
      values(mean).segment((std::ptrdiff_t{z} * shape[1] + y) * shape[2], shape[2]) =
          row(sums) / row(weights);
    }
  }
  return mean;
}

// The two passes on blocks, which work in units of the noise.
Image filter_blocks(const Merged& merged, float sigma, int depth, Job& job) {
  const auto& kernel = kernels::fusion();
  const Shape& shape = merged.shape();
  const Padded mean(merged.mean.channel(0), shape, kBlockMargin, 1 / sigma);
  const kernels::Blocks blocks{mean.plane_stride(), mean.row_stride(), depth};
  const NoiseSpectra noise(merged, 1 / sigma, blocks, job);

  const Image first =
      combine_blocks(shape, depth, kPilotStep, job, [&](int z, int y, int x, auto to) {
        kernel.threshold_block(blocks, mean.data(), mean.index(z, y, x), noise.at(z, y, x),
                               kThreshold * kThreshold, to);
      });
  const Padded pilot(first.channel(0), shape, kBlockMargin, 1);
  Image second = combine_blocks(shape, depth, kGroupStep, job, [&](int z, int y, int x, auto to) {
    kernel.filter_group(blocks, mean.data(), pilot.data(), mean.index(z, y, x), noise.at(z, y, x),
                        to);
  });
  values(second) = sigma * (values(second) + kLonger * (values(second) - values(first)));
  return second;
}

void filter_level(Merged& merged, const Image& variance, Job& job) {
  const float sigma = std::sqrt(values(variance).mean());
  const int depth = block_depth(merged.mean);
  const Image guide = filter_blocks(merged, sigma, depth, job);
  average_alike(merged.mean, guide, variance, sigma, depth > 1, job);
}

}  // namespace

void filter_spectra(Merged& merged, const Image& variance, Job& job) {
  const Shape& shape = merged.shape();
  if (std::min(shape[1], shape[2]) < 4 * kSide) return filter_level(merged, variance, job);
  // Blocks cannot see noise that is coarser than they are, but at half the size they can.
  Merged half{halve(merged.mean, kInPlane), {}, {}};
  for (const Image& noise : merged.noise) half.noise.push_back(halve(noise, kInPlane));
  filter_level(half, half.variance(), job);
  filter_level(merged, variance, job);
  const Image coarse = halve(merged.mean, kInPlane);
  values(half.mean) = kCoarseShare * (values(half.mean) - values(coarse));
  add_stretched(blur(half.mean, Point(0, kCoarseBlur, kCoarseBlur)), 2, merged.mean);
}

}  // namespace congeal
