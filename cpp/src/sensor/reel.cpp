#include "sensor/reel.hpp"

#include <algorithm>

#include "image/values.hpp"

namespace congeal {
namespace {

// More planes would average the scene away, and leave the pattern.
constexpr int kMostPlanes = 4;

}  // namespace

Reel::Reel(const std::vector<ImageView>& items, const std::vector<ImageView>& item_masks,
           Tone common)
    : frames(items), masks(item_masks), tone(common) {
  masks.resize(frames.size());
}

Reel Reel::only(const std::vector<std::size_t>& indices) const {
  Reel some({}, {}, tone);
  for (const std::size_t i : indices)
    some.frames.push_back(frames[i]), some.masks.push_back(masks[i]);
  return some;
}

Image Reel::sheet(std::size_t frame, int index) const {
  ImageView view = frames[frame];
  const Shape whole = view.grid.shape, flat{1, whole[1], whole[2]};
  view.data = channel_of(view, index / whole[0]).data, view.channels = 1;
  Image sheet = read(view, masks[frame], {whole, Matrix::Identity()},
                     {{index % whole[0], 0, 0}, flat}, {tone});
  // Fits are made about the middle, in units of half the longer side.
  sheet.lattice.frame_from_index =
      scaling(Point::Constant(2.0 / std::max(flat[1], flat[2]))) * translation(-middle_of(flat));
  return sheet;
}

Image Reel::grey(std::size_t frame) const {
  const int planes = shape()[0], used = std::min(planes, kMostPlanes), first = (planes - used) / 2;
  Image sum = sheet(frame, first);
  for (int k = 1; k < used * frames[0].channels; ++k) {
    const Image next = sheet(frame, k / used * planes + first + k % used);
    values(sum) += values(next), sum.has_missing |= next.has_missing;
  }
  return sum;
}

}  // namespace congeal
