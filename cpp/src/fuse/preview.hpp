#pragma once

#include "image/image.hpp"

namespace congeal {

/// A frame at half size and in one channel, to be compared with another under any motion. The noise
/// that resampling removes would pass for a better fit; here it removes next to none.
class Preview {
 public:
  Preview() = default;
  explicit Preview(const Image& frame);

  /// Its pixels, for a frame on this grid.
  ImageView view(const Grid& grid) const;
  /// From its indices to the frame's.
  const Matrix& zoom() const { return grey_.lattice.frame_from_index; }
  /// Its standardised values at some pixels of `other`, into whose frame `motion` takes this one's.
  Eigen::ArrayXf seen_from(const Preview& other, const Matrix& motion) const;

 private:
  Image grey_, spline_;
  Tone tone_;
};

/// Whether some residuals are smaller than others by more than so many standard errors.
bool fits_better(const Eigen::ArrayXf& residuals, const Eigen::ArrayXf& than, double errors = 3.5);

/// The power of residuals that lasts over several samples, as that of noise does not. It is capped
/// at each, so that it tells over how much of the view two scenes differ.
double mismatch(const Eigen::ArrayXf& residuals);

}  // namespace congeal
