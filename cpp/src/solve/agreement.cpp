#include "solve/agreement.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {

Agreement agreement(const Table& table, const float* values, const float* own) {
  const Shape& box = table.samples.box_shape();
  const int strides[] = {box[1] * box[2], box[2], 1};
  using Sums = Eigen::Array<double, 5, 1>;
  Sums total = Sums::Zero();
  int axes = 0;
  double significance = HUGE_VAL;
  for (int a = 0; a < 3; ++a) {
    if (box[a] <= kernels::kThinAxis || is_thin(table.samples.lattice().shape, a)) continue;
    Sums along = Sums::Zero(), sums;
    for (int c = 0; c < table.channels; ++c) {
      const std::ptrdiff_t at = table.start(c);
      kernels::get().compare_detail(values + at, own ? own + at : nullptr, table.mean.data() + at,
                                    table.count.data() + at, table.weight.data() + at, strides[a],
                                    table.samples.size(), sums.data());
      // A channel that holds only noise has little weight.
      sums.tail<2>() *= table.mass[c];
      along += sums * table.mass[c];
    }
    total += along;
    axes += 1;
    significance = std::min(significance, along[3] > 0 ? along[0] / std::sqrt(along[3]) : 0);
  }
  if (!(total[1] * total[2] > 0 && total[3] > 0)) return {};
  // Neighbouring products are not independent. If their correlation falls off as a Gaussian, this
  // many along an axis count as one.
  const double correlation = std::clamp(total[4] / total[3], 0.05, 0.999);
  const double shared = std::sqrt(double(EIGEN_PI) / -std::log(correlation));
  return {std::clamp(total[0] / std::sqrt(total[1] * total[2]), -1.0, 1.0),
          significance / std::pow(shared, axes / 2.0), total[0] / total[2]};
}

}  // namespace congeal
