// What the searches for hot pixels and for intruders share.
#pragma once

#include <algorithm>

#include "fuse/residuals.hpp"

namespace congeal {

/// Whatever the noise, a pixel is no outlier unless it differs from the other layers by more than
/// `least`, and by more than `contrast` times their range around it. That spares stars, whose
/// noise is above their neighbours', and edges that are a little out of place.
struct Tolerance {
  float least, contrast;
};

/// Calls body(pixel) for those within one row and column of `centre`.
template <class Body>
void around(const Shape& shape, std::ptrdiff_t centre, Body body) {
  const int y = int(centre / shape[2] % shape[1]), x = int(centre % shape[2]);
  for (int dy = -(y > 0); dy <= (y < shape[1] - 1); ++dy) {
    for (int dx = -(x > 0); dx <= (x < shape[2] - 1); ++dx) body(centre + dy * shape[2] + dx);
  }
}

/// The range of value(pixel) there. The highest and the lowest neighbour do not count, as they may
/// be spikes themselves.
template <class Value>
float range_around(const Shape& shape, std::ptrdiff_t centre, Value value) {
  float low = value(centre), high = low, lowest = low, highest = low;
  around(shape, centre, [&](std::ptrdiff_t p) {
    const float v = value(p);
    if (std::isnan(v)) return;
    low = std::min(low, std::max(lowest, v)), lowest = std::min(lowest, v);
    high = std::max(high, std::min(highest, v)), highest = std::max(highest, v);
  });
  return high - low;
}

/// The mean of the layers other than this one.
float others(const Residuals& residuals, const Stack::Layer& layer, std::ptrdiff_t p);

/// Whether a layer's difference from the others passes the tolerance.
bool beyond(const Tolerance& tolerance, const Residuals& residuals, const Stack::Layer& layer,
            std::ptrdiff_t p, float difference);

/// The pixels at which some layer is past the limit, in order. It is the same for `run` columns.
std::vector<std::ptrdiff_t> suspects(const Residuals& residuals, int run, Job& job);

float limit_at(const Residuals& residuals, std::ptrdiff_t p);

/// The layers that have a pixel.
std::vector<const Stack::Layer*> present(const Stack& stack, std::ptrdiff_t p);

}  // namespace congeal
