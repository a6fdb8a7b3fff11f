#include "solve/samples.hpp"

#include <algorithm>

namespace congeal {

Samples::Samples(int level, double pixel, const Image& wanted)
    : Samples(level, pixel, wanted, wanted.lattice.shape, {Shape{}}) {
  whole_ = true;
}

Samples::Samples(int level, double pixel, const Image& wanted, Shape box,
                 const std::vector<Shape>& corners)
    : level_(level),
      pixel_(pixel),
      lattice_(wanted.lattice),
      whole_(box == lattice_.shape && wanted.channels == 0) {
  using kernels::kBlock;
  constexpr int kRunSamples = 2048;
  const int cols = box[2], rows = box[0] * box[1];
  box[2] = (cols + kBlock - 1) / kBlock * kBlock;
  const int run_rows = std::max(1, kRunSamples / box[2]);
  mask_ = Buffer(volume(box) * std::ptrdiff_t(corners.size()), 0);
  for (const Shape& corner : corners) {
    const int index = int(boxes_.size()), start = index * int(volume(box));
    boxes_.push_back(lattice_.crop({corner, box}));
    for (int row = 0; row < rows; row += run_rows) {
      const int last = std::min(row + run_rows, rows);
      runs_.push_back({index, row, last, start + row * box[2], (last - row) * box[2]});
    }
    if (wanted.channels == 0) {
      for (int row = 0; row < rows; ++row) std::fill_n(&mask_[start + row * box[2]], cols, 1.0f);
      continue;
    }
    const std::ptrdiff_t strides[] = {box[1] * box[2], box[2], 1};
    kernels::get().copy(channel_of(wanted.view(), 0, {corner, {box[0], box[1], cols}}),
                        mask_.data() + start, strides);
  }
}

void Samples::stagger() {
  for (std::size_t b = 0; b < boxes_.size() && boxes_.size() > 1; ++b)
    boxes_[b].frame_from_index *= translation(Point(0, 1, 1) * (b % 2 ? 0.25 : -0.25));
}

}  // namespace congeal
