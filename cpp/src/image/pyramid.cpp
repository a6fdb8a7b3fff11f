#include "image/pyramid.hpp"

#include <cmath>

#include "image/filter.hpp"

namespace congeal {

Pyramid::Pyramid(const ImageView& view, const ImageView& mask, const Matrix& frame_from_index,
                 std::vector<Tone> tones, double finest_pixel, int levels)
    : view_(view),
      mask_(mask),
      full_{view.grid.shape, frame_from_index},
      tones_(std::move(tones)),
      levels_(levels) {
  for (int level = 0; level < levels; ++level) {
    const double pixel = std::ldexp(finest_pixel, level);
    if (level > 0 && stored(level - 1)) {
      levels_[level] = reduce(levels_[level - 1], pixel);
    } else if (volume(full_.halving(pixel)) > 1) {
      levels_[level] = reduce(read(level), pixel);
    }
  }
}

Image Pyramid::read(int level, const Box& box, std::vector<Tone> tones) const {
  tones.resize(view_.channels);
  if (stored(level)) return congeal::read(levels_[level].view(), {}, lattice(level), box, tones);
  for (int c = 0; c < view_.channels; ++c) {
    const Tone& first = tones_[c];
    const double offset = first.scale > 0 ? first.offset + tones[c].offset / first.scale : 0;
    tones[c] = {offset, first.scale * tones[c].scale};
  }
  return congeal::read(view_, mask_, full_, box, tones);
}

}  // namespace congeal
