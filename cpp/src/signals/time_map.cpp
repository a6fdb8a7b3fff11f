#include "signals/time_map.hpp"

#include <algorithm>

namespace congeal::signals {

double TimeMap::operator()(double time) const {
  if (knots() == 1) return time + (to[0] - from[0]);
  const auto k = std::upper_bound(from.begin() + 1, from.end() - 1, time) - from.begin() - 1;
  return to[k] + (time - from[k]) * ((to[k + 1] - to[k]) / (from[k + 1] - from[k]));
}

void TimeMap::confine(double reach) {
  for (int k = 0; k < knots(); ++k) {
    to[k] = std::clamp(to[k], from[k] - reach, from[k] + reach);
    if (k == 0) continue;
    const double length = from[k] - from[k - 1], last = to[k - 1];
    to[k] = std::clamp(to[k], last + length / kMostStretch, last + length * kMostStretch);
  }
}

}  // namespace congeal::signals
