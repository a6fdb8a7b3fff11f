#include "fuse/maps.hpp"

#include "image/bands.hpp"
#include "image/filter.hpp"

namespace congeal {

Image slopes(const Image& image, int axis) {
  const Shape& shape = image.lattice.shape;
  std::ptrdiff_t step = 1;
  for (int a = 2; a > axis; --a) step *= shape[a];
  const std::ptrdiff_t span = step * shape[axis], inner = span - step;
  Image out(image.lattice, 1, false);
  for (std::ptrdiff_t at = 0; at < image.size(); at += span) {
    const auto from = values(image).segment(at, span);
    auto to = values(out).segment(at, span);
    to.tail(step) = 0;
    to.head(inner) = (from.tail(inner) - from.head(inner)) / 2;
    to.tail(inner) += (from.tail(inner) - from.head(inner)) / 2;
  }
  return out;
}

void add_stretched(const Image& thinned, int step, Image& image) {
  constexpr int kBandPixels = 1 << 12, kRows = 32;
  const Bands bands(image.lattice.shape, kBandPixels, kRows);
  Eigen::ArrayXf part(Eigen::Index(bands.pixels()));
  for (std::ptrdiff_t band = 0; band < bands.count(); ++band) {
    const Box box = bands.box(band);
    const Matrix map =
        scaling(Point(1, 1.0 / step, 1.0 / step)) * translation(to_point(box.corner));
    // The last pixels lie beyond the last of those that were kept, by less than a step.
    kernels::get().resample(
        channel_of(thinned.view(), 0), {map.data(), 1, 1, 0, {}},
        {part.data(), nullptr, {1, box.shape[1], box.shape[2]}, {0, box.shape[2]}});
    values(image).segment(bands.offset(box), volume(box.shape)) += part.head(volume(box.shape));
  }
}

Image smooth_widely(const Image& image) {
  return blur(halve(halve(halve(image, kInPlane), kInPlane), kInPlane), Point(0, 2, 2));
}

}  // namespace congeal
