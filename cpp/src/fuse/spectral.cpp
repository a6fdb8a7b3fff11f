// Three passes, each guided by the one before: a hard threshold on sliding cosine transforms; a
// Wiener filter on groups of like blocks (as in Dabov, Foi, Katkovnik and Egiazarian, 2007); and a
// mean of like pixels. The noise's spectrum is measured at every place, and nothing is assumed.
#include "fuse/spectral.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"
#include "image/margins.hpp"
#include "kernels/fusion_kernels.hpp"

namespace congeal {
namespace {

using kernels::kDepth, kernels::kSearch, kernels::kSide, kernels::kTile;

// Blocks hang this far over the edge, so that pixels there have several estimates too.
constexpr int kOverhang = 4, kMargin = 16;
// In standard deviations of the noise.
constexpr float kThreshold = 2.9f;
// The spectrum is pooled over this many pixels, and is never below this share of the mean.
constexpr double kPooling = 12;
constexpr float kLeastVariance = 1e-8f;
// The last pass reaches this far, takes in pixels whose guides differ by less than this many times
// the variance, and averages the guide plus this share of what had been removed.
constexpr int kReach = 12;
constexpr float kLikeness = 2;
constexpr float kRestored = 0.2f;
// How far the result at half size corrects that at full size, once blurred by so many of its
// pixels.
constexpr float kCoarseShare = 0.75f;
constexpr double kCoarseBlur = 0.7;
// Blocks are so many pixels apart in the first pass, and in the second.
constexpr int kPilotStep = 2;
constexpr int kGroupStep = 4;

// The first planes of blocks `step` apart, the last one flush with the end.
std::vector<int> slabs(int planes, int depth, int step) {
  std::vector<int> firsts;
  for (int z = 0; z < planes - depth; z += std::min(step, depth)) firsts.push_back(z);
  firsts.push_back(planes - depth);
  return firsts;
}

// Blocks span planes unless the next plane is less like a pixel than one 4 columns away is.
int block_depth(const Padded& mean) {
  const auto [planes, rows, cols] = mean.shape();
  if (planes < kDepth) return 1;
  double across = 0, along = 0;
  for (int z = 0; z + 1 < planes; ++z) {
    for (int y = z % kSide; y < rows; y += kSide) {
      const float* row = mean.data() + mean.index(z, y, 0);
      for (int x = 0; x < cols; ++x) {
        across += std::abs(row[x + mean.plane_stride()] - row[x]);
        along += std::abs(row[x + 4] - row[x]);
      }
    }
  }
  return across < along ? kDepth : 1;
}

// The variance of each coefficient, for cells of a block's size.
class NoiseSpectra {
 public:
  NoiseSpectra(const Merged& merged, float scale, const kernels::Blocks& blocks, Job& job)
      : depth_(blocks.depth) {
    const auto [planes, rows, cols] = merged.shape();
    const std::vector<int> firsts = slabs(planes, depth_, depth_);
    const Shape cells{(rows + kSide - 1) / kSide, (cols + kSide - 1) / kSide, depth_ * kTile};
    Image power({cells, Matrix::Identity()}, int(firsts.size()), false);
    std::fill_n(power.channel(0), power.size(), kLeastVariance);
    constexpr int kQuarter = kSide / 4;  // Each cell takes the mean of four blocks around its own.
    for (const Image& image : merged.noise) {
      const Padded noise(image.channel(0), merged.shape(), kMargin, scale / 2);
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

  // For the block whose first pixel this is.
  const float* at(int plane, int row, int col) const {
    const Shape& cells = cells_.lattice.shape;
    const auto cell = [](int first, int side, int count) {
      return std::ptrdiff_t{std::min((first + side / 2) / side, count - 1)};
    };
    return cells_.channel(int(cell(plane, depth_, cells_.channels))) +
           (cell(row, kSide, cells[0]) * cells[1] + cell(col, kSide, cells[1])) * cells[2];
  }

 private:
  int depth_;
  Image cells_;
};

// The weighted mean of what estimate(plane, row, col, estimates) adds for blocks `step` apart.
template <class Estimate>
Padded combine_blocks(const Shape& shape, int depth, int step, Job& job, Estimate estimate) {
  Padded sums(shape, kMargin), weights(shape, kMargin);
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
  Eigen::ArrayXf::Map(sums.data(), sums.size()) /= Eigen::ArrayXf::Map(weights.data(), sums.size());
  sums.mirror();
  return sums;
}

// Half the pixels of a disc, or of a ball, as the black squares of a chessboard.
std::vector<std::ptrdiff_t> neighbours(const Padded& image, int plane, int depth) {
  const int reach = depth > 1 ? kReach / 2 : kReach;
  const int below = depth > 1 ? std::min(reach, plane) : 0;
  const int above = depth > 1 ? std::min(reach, image.shape()[0] - 1 - plane) : 0;
  std::vector<std::ptrdiff_t> offsets;
  for (int z = -below; z <= above; ++z) {
    for (int y = -reach; y <= reach; ++y) {
      for (int x = -reach; x <= reach; ++x) {
        const int square = z * z + y * y + x * x;
        if (square > reach * (reach + 1) || (square % 2 && square > 5)) continue;
        offsets.push_back(image.index(z, y, x) - image.index(0, 0, 0));
      }
    }
  }
  return offsets;
}

void filter_level(Merged& merged, const Image& variance, Job& job) {
  const auto& kernel = kernels::fusion();
  const Shape& shape = merged.shape();
  // The passes work in units of the noise.
  const float sigma = std::sqrt(values(variance).mean());
  Padded mean(merged.mean.channel(0), shape, kMargin, 1 / sigma);
  const kernels::Blocks blocks{mean.plane_stride(), mean.row_stride(), block_depth(mean)};
  const NoiseSpectra noise(merged, 1 / sigma, blocks, job);

  const Padded pilot =
      combine_blocks(shape, blocks.depth, kPilotStep, job, [&](int z, int y, int x, auto to) {
        kernel.threshold_block(blocks, mean.data(), mean.index(z, y, x), noise.at(z, y, x),
                               kThreshold * kThreshold, to);
      });
  const Padded guide =
      combine_blocks(shape, blocks.depth, kGroupStep, job, [&](int z, int y, int x, auto to) {
        kernel.filter_group(blocks, mean.data(), pilot.data(), mean.index(z, y, x),
                            noise.at(z, y, x), to);
      });

  auto blend = Eigen::ArrayXf::Map(mean.data(), mean.size());
  const auto smooth = Eigen::ArrayXf::Map(guide.data(), guide.size());
  blend = sigma * (smooth + kRestored * (blend - smooth));
  for (int z = 0; z < shape[0]; ++z) {
    const std::vector<std::ptrdiff_t> near = neighbours(mean, z, blocks.depth);
    job.parallel_for(shape[1], 20.0 * shape[2], [&](std::ptrdiff_t y) {
      const std::ptrdiff_t from = mean.index(z, int(y), 0), to = (z * shape[1] + y) * shape[2];
      Buffer sharpness(shape[2]);
      for (int x = 0; x < shape[2]; ++x) {
        sharpness[x] =
            1 / (kLikeness * variance.channel(0)[to + x] / (sigma * sigma) + kLeastVariance);
      }
      kernel.average_alike({mean.data() + from, guide.data() + from, near.data(), int(near.size())},
                           sharpness.data(), shape[2], &merged.mean.pixels[to]);
    });
  }
}

}  // namespace

void filter_spectra(Merged& merged, const Image& variance, Job& job) {
  const Shape& shape = merged.shape();
  if (std::min(shape[1], shape[2]) < 4 * kSide) return filter_level(merged, variance, job);
  // Blocks cannot see noise that is coarser than they are, but at half the size they can.
  const Shape steps{1, 2, 2};
  Merged half{halve(merged.mean, steps), {}, {}};
  for (const Image& noise : merged.noise) half.noise.push_back(halve(noise, steps));
  filter_level(half, half.variance(), job);
  filter_level(merged, variance, job);
  const Image coarse = halve(merged.mean, steps);
  values(half.mean) = kCoarseShare * (values(half.mean) - values(coarse));
  add_stretched(blur(half.mean, Point(0, kCoarseBlur, kCoarseBlur)), 2, merged.mean);
}

}  // namespace congeal
