#pragma once

#include <vector>

#include "image/image.hpp"

namespace congeal {

/// A row for each frame: how far the scene lies down and to the right, in the units of their
/// lattice.
using Shifts = Eigen::Matrix<float, Eigen::Dynamic, 2>;

/// Frequencies of about one length, and so of about one power. A row is one of them.
struct Ring {
  /// How many waves fit the window, down (of either sign) and across.
  Eigen::ArrayX2i waves;
  /// In radians per unit of the lattice.
  Eigen::MatrixX2f frequencies;
  /// A column for each frame.
  Eigen::ArrayXXcf values;
  /// The real part of the frames' covariance, which is all that a fixed layer has.
  Eigen::MatrixXd covariance;
};

/// The real part of the mean of a[i] * conj(a[j]) over the rows.
Eigen::MatrixXd covariance_of(const Eigen::ArrayXXcf& values);

/// The Fourier transforms of a window on the middle of some frames.
class Spectra {
 public:
  enum class Look {
    /// As a fit sees the frames.
    plain,
    /// Less their rows' and columns' means, and faded where they hold strong detail that hardly
    /// changes, such as dust.
    past_blemishes
  };

  /// The window has up to `side` pixels a side.
  Spectra(const std::vector<Image>& sheets, int side, Look look);

  std::vector<Ring> rings;
  /// The RMS of each frame's detail.
  Eigen::ArrayXf contrasts;

  int frames() const { return int(rings[0].values.cols()); }
  /// The size of the window's pixels.
  float pixel() const { return pixel_; }
  /// The shift, by whole pixels of the window, that best explains a cross-spectrum of each ring.
  Eigen::RowVector2f peak(const std::vector<Eigen::ArrayXcf>& cross) const;

 private:
  float pixel_;
  /// Cosines, then sines.
  Eigen::MatrixXf down_, across_;
};

}  // namespace congeal
