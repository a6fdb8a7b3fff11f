#pragma once

#include "image/image.hpp"

namespace congeal {

/// All the pixels of an image, for arithmetic.
inline auto values(Image& image) { return Eigen::ArrayXf::Map(image.channel(0), image.size()); }
inline auto values(const Image& image) {
  return Eigen::ArrayXf::Map(image.channel(0), image.size());
}

}  // namespace congeal
