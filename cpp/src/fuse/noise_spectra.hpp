#pragma once

#include "fuse/stack.hpp"
#include "kernels/fusion_kernels.hpp"

namespace congeal {

/// The margin of the padded images whose strides `kernels::Blocks` has.
constexpr int kBlockMargin = 16;
/// In units of the noise's mean variance; none is taken to be less.
constexpr float kLeastVariance = 1e-8f;

/// The first planes of blocks `step` apart, the last one flush with the end.
std::vector<int> slabs(int planes, int depth, int step);

/// The variance of each cosine coefficient of a mean, for cells of a block's size.
class NoiseSpectra {
 public:
  /// For the mean times `scale`.
  NoiseSpectra(const Merged& merged, float scale, const kernels::Blocks& blocks, Job& job);

  /// For the block whose first pixel this is.
  const float* at(int plane, int row, int col) const {
    const Shape& cells = cells_.lattice.shape;
    const auto cell = [](int first, int side, int count) {
      return std::ptrdiff_t{std::min((first + side / 2) / side, count - 1)};
    };
    return cells_.channel(int(cell(plane, depth_, cells_.channels))) +
           (cell(row, kernels::kSide, cells[0]) * cells[1] + cell(col, kernels::kSide, cells[1])) *
               cells[2];
  }

 private:
  int depth_;
  Image cells_;
};

}  // namespace congeal
