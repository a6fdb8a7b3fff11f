#include "image/pyramid.hpp"

#include <algorithm>
#include <cmath>

#include "image/defects.hpp"
#include "image/filter.hpp"

namespace congeal {
namespace {

constexpr std::ptrdiff_t kMostStored = 1 << 16;
// A large box is made in slabs of about this many pixels, which stay in cache, though never of
// fewer slices than this, since slabs overlap.
constexpr std::ptrdiff_t kSlabPixels = 1 << 15;
constexpr int kThinnestSlab = 12;

// The pixels that halving draws on to make `box`, from an even corner.
Box support(const Box& box, const Shape& steps, const Shape& within) {
  Box wide = box;
  for (int a = 0; a < 3; ++a) {
    if (steps[a] == 1) continue;
    wide.corner[a] = std::max(2 * box.corner[a] - 2, 0);
    wide.shape[a] = std::min(2 * (box.corner[a] + box.shape[a]) + 1, within[a]) - wide.corner[a];
  }
  return wide;
}

}  // namespace

Pyramid::Pyramid(const ImageView& view, const ImageView& mask, const Matrix& frame_from_index,
                 std::vector<Tone> tones, double finest_pixel, int levels)
    : view_(view),
      mask_(mask),
      tones_(std::move(tones)),
      spiky_(has_outliers(view, tones_)),
      rungs_(1) {
  Lattice lattice = rungs_[0].image.lattice = {view.grid.shape, frame_from_index};
  for (int level = 0; level < levels; ++level) {
    for (Shape steps; volume(steps = lattice.halving(std::ldexp(finest_pixel, level))) > 1;) {
      rungs_.push_back({steps, {}});
      rungs_.back().image.lattice = lattice = lattice.thin(steps);
      if (lattice.size() <= kMostStored)
        rungs_.back().image = compute(rungs_.size() - 1, {{}, lattice.shape});
    }
    rung_of_.push_back(rungs_.size() - 1);
  }
}

Image Pyramid::read(int level, const Box& box, std::vector<Tone> tones) const {
  return read_rung(rung_of_[level], box, std::move(tones));
}

Image Pyramid::read_sparsely() const {
  constexpr int kMostRows = 32;
  ImageView view = view_, mask = mask_;
  Shape& shape = view.grid.shape;
  for (int a = 0; a < 2; ++a) {
    const int step = shape[a] / kMostRows + 1;
    shape[a] = (shape[a] + step - 1) / step;
    view.strides[a] *= step, mask.strides[a] *= step;
  }
  return congeal::read(view, mask, {shape, Matrix::Identity()}, {{}, shape}, tones_);
}

void Pyramid::move(const Matrix& by) {
  for (Rung& rung : rungs_)
    rung.image.lattice.frame_from_index = by * rung.image.lattice.frame_from_index;
}

Image Pyramid::read_rung(std::size_t rung, const Box& box, std::vector<Tone> tones) const {
  const Image& stored = rungs_[rung].image;
  const bool as_it_is = tones.empty();
  tones.resize(view_.channels);
  if (stored.channels > 0) return congeal::read(stored.view(), {}, stored.lattice, box, tones);
  if (rung > 0 || spiky_) {
    Image made =
        rung > 0 ? compute(rung, box) : congeal::read(view_, mask_, stored.lattice, box, tones_);
    if (rung == 0) remove_spikes(made);
    if (as_it_is) return made;
    return congeal::read(made.view(), {}, made.lattice, {{}, box.shape}, tones);
  }
  for (int c = 0; c < view_.channels; ++c) {
    const Tone& first = tones_[c];
    const double offset = first.scale > 0 ? first.offset + tones[c].offset / first.scale : 0;
    tones[c] = {offset, first.scale * tones[c].scale};
  }
  return congeal::read(view_, mask_, stored.lattice, box, tones);
}

Image Pyramid::compute(std::size_t rung, const Box& box) const {
  const Shape& steps = rungs_[rung].steps;
  const Lattice& lattice = rungs_[rung].image.lattice;
  const Image& finer = rungs_[rung - 1].image;
  const int axis = box.shape[0] > 1 ? 0 : 1;
  const std::ptrdiff_t slice = volume(box.shape) / box.shape[axis];
  const auto thickness = int(std::max<std::ptrdiff_t>(kSlabPixels / slice, kThinnestSlab));
  if (box.shape == lattice.shape) {
    if (finer.channels > 0) return halve(finer, steps);
    if (box.shape[axis] <= thickness)
      return halve(read_rung(rung - 1, {{}, finer.lattice.shape}, {}), steps);
  }

  Image image(lattice.crop(box), view_.channels, false);
  const std::ptrdiff_t strides[] = {box.shape[1] * box.shape[2], box.shape[2], 1};
  for (int done = 0; done < box.shape[axis]; done += thickness) {
    Box slab = box;
    slab.corner[axis] += done;
    slab.shape[axis] = std::min(thickness, box.shape[axis] - done);
    const Box wide = support(slab, steps, finer.lattice.shape);
    const Image part = halve(read_rung(rung - 1, wide, {}), steps);
    for (int a = 0; a < 3; ++a) slab.corner[a] -= wide.corner[a] / steps[a];
    for (int c = 0; c < image.channels; ++c) {
      kernels::get().copy(channel_of(part.view(), c, slab), image.channel(c) + done * slice,
                          strides);
    }
    image.has_missing |= part.has_missing;
  }
  return image;
}

}  // namespace congeal
