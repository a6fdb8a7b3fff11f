#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace congeal {

/// The value that `share` of the others lie below, NaNs left out; NaN if there is none.
inline double quantile(std::vector<double> values, double share) {
  values.erase(std::remove_if(values.begin(), values.end(), [](double v) { return std::isnan(v); }),
               values.end());
  if (values.empty()) return NAN;
  const auto chosen =
      values.begin() + std::min(std::size_t(share * values.size()), values.size() - 1);
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
}

/// The same, of a few hundred values spread evenly over an array.
inline double rough_quantile(const float* values, int count, double share) {
  std::vector<double> few;
  for (int i = 0, step = count / 256 | 1; i < count; i += step) few.push_back(values[i]);
  return quantile(std::move(few), share);
}

/// Of an even number of values, the upper of the middle two.
inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

}  // namespace congeal
