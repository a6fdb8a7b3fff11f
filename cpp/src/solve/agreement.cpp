#include "solve/agreement.hpp"

#include <cmath>

namespace congeal {

Agreement agreement(const Table& table, const float* values, const float* own) {
  const Shape& box = table.samples.box_shape();
  const int strides[] = {box[1] * box[2], box[2], 1};
  Eigen::Array4d total = Eigen::Array4d::Zero();
  double significance = HUGE_VAL;
  for (int a = 0; a < 3; ++a) {
    if (box[a] <= kernels::kThinAxis) continue;
    Eigen::Array4d along = Eigen::Array4d::Zero(), sums;
    for (int c = 0; c < table.channels; ++c) {
      const std::ptrdiff_t at = table.start(c);
      kernels::get().compare_detail(values + at, own ? own + at : nullptr, table.mean.data() + at,
                                    table.count.data() + at, table.weight.data() + at, strides[a],
                                    table.samples.size(), sums.data());
      along += sums;
    }
    total += along;
    significance = std::min(significance, along[3] > 0 ? along[0] / std::sqrt(along[3]) : 0);
  }
  if (!(total[1] * total[2] > 0)) return {};
  return {total[0] / std::sqrt(total[1] * total[2]), significance};
}

}  // namespace congeal
