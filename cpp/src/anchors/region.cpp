#include "anchors/region.hpp"

#include <algorithm>
#include <cmath>

#include "image/features.hpp"
#include "image/pyramid.hpp"

namespace congeal {

Image contrast_on(const Grid& region, const ImageView& image, const Matrix& region_from_image) {
  const Lattice lattice{region.shape, Matrix::Identity()};
  const Pyramid pyramid(image, {}, region_from_image, unit_tones(image, {}), 1, 1);
  const Image source = pyramid.read(0, pyramid.lattice(0).cover(lattice, 1));
  Image grey(lattice, 1, false);
  sample(source, 0, source.lattice.frame_from_index.inverse(), lattice.shape, NAN, grey.channel(0));
  grey.has_missing =
      std::any_of(grey.channel(0), grey.channel(1), [](float v) { return std::isnan(v); });
  return local_contrast(grey);
}

}  // namespace congeal
