// Where the subject of a scan is: one bright body on a dark ground, such as a head.
#pragma once

#include "image/image.hpp"

namespace congeal {

/// The pixels brighter than the threshold that best splits the first channel (Otsu 1979).
struct Foreground {
  explicit Foreground(const Image& image);

  /// Grey levels: of the ground, between the two, and the mean of the body.
  float ground = 0, threshold = 0, level = 0;
  /// In the frame of the image's lattice. The radius is the root mean square, and 0 if the image
  /// is blank.
  Point centre = Point::Zero();
  double radius = 0;
};

/// A mask, 1 or 0, on the image's own lattice: the body without any shell that a dark gap parts
/// from it, and without thin or faint limbs. Of a T1 scan of a head that is the brain. Where there
/// is no such shell, it is the whole body. A body some 40 pixels across is fine enough.
Image main_body(const Image& image);

}  // namespace congeal
