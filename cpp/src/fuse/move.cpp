#include "fuse/move.hpp"

#include <cmath>

#include "image/filter.hpp"
#include "image/margins.hpp"

namespace congeal {
namespace {

// Uses the frame up.
Image resampled(Image& frame, const Matrix& map, const Shape& shape) {
  Image moved({shape, Matrix::Identity()}, frame.channels, true);
  if (map == whole_shift(map)) {
    for (int c = 0; c < frame.channels; ++c) sample(frame, c, map, shape, NAN, moved.channel(c));
    return moved;
  }
  // A missing pixel takes with it only those that linear interpolation would draw from it.
  Eigen::ArrayXf holes(frame.has_missing ? moved.size() : 0);
  for (int c = 0; c < frame.channels && frame.has_missing; ++c) {
    sample(frame, c, map, shape, 0, holes.data() + c * volume(shape));
    fill_missing(frame.channel(c), frame.lattice.shape);
  }
  frame.has_missing = false;
  const Image spline = spline_coefficients(frame);
  for (int c = 0; c < frame.channels; ++c) sample_spline(spline, c, map, shape, moved.channel(c));
  Eigen::ArrayXf::Map(moved.channel(0), holes.size()) += 0 * holes;
  return moved;
}

}  // namespace

void move_frame(Image& frame, std::vector<Spike>& spikes, const Transform& transform,
                const Shape& shape) {
  const Matrix forward = to_matrix(transform), map = forward.inverse();
  const Shape from = frame.lattice.shape;
  if (map != Matrix::Identity() || shape != from) frame = resampled(frame, map, shape);
  std::vector<Spike> moved;
  for (const auto& [index, height] : spikes) {
    const std::ptrdiff_t line = index / from[2], plane = line / from[1];
    const Point at(double(plane % from[0]), double(line % from[1]), double(index % from[2]));
    const Eigen::Array3d to = map_point(forward, at).array().round();
    if ((to >= 0 && to < to_point(shape).array()).all()) {
      const double planes = double(plane / from[0]) * shape[0] + to[0];
      moved.push_back({std::ptrdiff_t((planes * shape[1] + to[1]) * shape[2] + to[2]), height});
    }
  }
  spikes = std::move(moved);
}

}  // namespace congeal
