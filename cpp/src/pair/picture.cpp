#include "pair/picture.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"

namespace congeal {

Picture::Picture(const MaskedImage& input, const Frame& frame, const Matrix& where)
    : placement(where),
      pyramid_(input.image, input.mask, where, unit_tones(input.image, input.mask), frame.pixel(0),
               frame.levels()) {
  tones = standard_tones(pyramid_.read(std::max(frame.levels() - 2, 0)));
}

bool Picture::usable() const {
  return std::any_of(tones.begin(), tones.end(), [](Tone tone) { return tone.scale > 0; });
}

Patches Picture::intensity(const Samples& samples, const Matrix& pose,
                           const std::vector<Tone>& own_tones) const {
  const int level = samples.level();
  return {pyramid_.lattice(level), samples, pose, 0,
          [&](const Box& box) { return pyramid_.read(level, box, own_tones); }};
}

Image Picture::facing(int level, const Lattice& like) const {
  constexpr double kMostSkew = 0.1;
  const Lattice& own = lattice(level);
  const Box cover = own.cover(like, 0);
  const Matrix map = own.frame_from_index.inverse() * like.frame_from_index;
  const double skew = (map.topLeftCorner<3, 3>() / map(3, 3) - Eigen::Matrix3d::Identity()).norm() +
                      map.row(3).head<3>().norm() * to_point(cover.shape).norm();
  if (skew < kMostSkew) return pyramid_.read(level, {{}, own.shape}, tones);

  // From the level below and then halved, so that what is magnified stays as sharp as it can.
  const int finer = std::max(level - 1, 0);
  Shape steps{1, 1, 1};
  Box around;
  for (int a = 0; a < 3; ++a) {
    if (finer < level && like.shape[a] > 1) steps[a] = 2;
    around.corner[a] = -steps[a] * (like.shape[a] / 4);
    around.shape[a] = steps[a] * like.shape[a] - 2 * around.corner[a];
  }
  const Lattice fine =
      Lattice{like.shape, like.frame_from_index * scaling(to_point(steps).cwiseInverse())}.crop(
          around);
  const Image source = pyramid_.read(finer, {{}, lattice(finer).shape}, tones);
  Image resampled(fine, source.channels, true);
  for (int c = 0; c < source.channels; ++c) {
    sample(source, c, source.lattice.frame_from_index.inverse() * fine.frame_from_index, fine.shape,
           NAN, resampled.channel(c));
  }
  return halve(resampled, steps);
}

Image learned_features(const Image& grey, const Network& network, int level) {
  const Shape& shape = grey.lattice.shape;
  const Tone tone = standard_tones(grey)[0];
  Buffer input(grey.size());
  std::transform(grey.channel(0), grey.channel(1), input.data(), [&](float value) {
    return std::isnan(value) ? 0 : float((value - tone.offset) * tone.scale);
  });

  const int stride = network.stride(level);
  Image features(grey.lattice.thin({1, stride, stride}), network.channels(level), grey.has_missing);
  network.features(level, input.data(), shape[1], shape[2], features.channel(0));
  float* feature = features.channel(0);
  for (int c = 0; c < features.channels && grey.has_missing; ++c) {
    for (int row = 0; row < shape[1]; row += stride) {
      for (int col = 0; col < shape[2]; col += stride, ++feature) {
        if (std::isnan(grey.pixels[std::ptrdiff_t{row} * shape[2] + col])) *feature = NAN;
      }
    }
  }
  return features;
}

}  // namespace congeal
