// Two frames at one scale. If they hold a fixed layer P and a scene S that has moved by d, they
// correlate as C(u) = A_P(u) + A_S(u - d), where each A is symmetric. So C(u) - C(-u) shows the
// scene alone, and once d is known, C(0) - C(2d) shows the fixed layer alone.
#pragma once

#include <utility>

#include "image/image.hpp"

namespace congeal {

/// The band of a sheet that a fit would use, 0 where it is missing.
Image detail_of(const Image& sheet);

/// How strongly one layer shows.
struct Layer {
  double energy = 0;
  /// In standard deviations of chance.
  double significance = 0;
  /// Of a moving layer: roughly, the share of the view that it fills.
  double extent = 0;
};

/// The detail of two sheets on one lattice. Poses take the first's frame to the second's.
struct Details {
  const Image &first, &second;

  /// The shift of up to `reach` pixels, one less than a multiple of 8, with most moving energy.
  Matrix search(int reach) const;
  /// Steps a pose on to where the two match best.
  Matrix fit(const Matrix& pose, Model model) const;

  Layer moving(const Matrix& pose) const;
  Layer fixed(const Matrix& pose) const;
  /// How far they correlate as they lie, in standard deviations of chance.
  double likeness() const;
  /// The RMS displacement under a pose, in pixels.
  double distance(const Matrix& pose) const;
};

/// Weighs both alike, so that places where they are strong but hardly differ count for little.
std::pair<Image, Image> favour_change(const Details& pair);

}  // namespace congeal
