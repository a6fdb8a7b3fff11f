// Two whole frames, for what a window's spectra cannot tell. If they hold a fixed layer P and a
// scene S that has moved by d, they correlate as C(u) = A_P(u) + A_S(u - d), where each A is
// symmetric. So C(u) - C(-u), the moving energy, is the scene's alone.
#pragma once

#include "image/image.hpp"

namespace congeal {

using Cells = Eigen::Array<double, 10, 10>;

/// How surely a moving layer shows outside every box of half the view's height and width, in
/// standard deviations of chance. It is 0 if one box holds nearly all of it, as of an object that
/// crosses a still scene.
double spread_of(const Cells& energy);

/// Poses take the first sheet's frame to the second's.
class Details {
 public:
  Details(const Image& from, const Image& to);

  /// The shift, or a pose of the model near it that is clearly better.
  Matrix enrich(const Matrix& shift, Model model) const;
  /// The moving energy in each cell of a coarse grid.
  Cells moving_in_cells(const Matrix& pose) const;

 private:
  Image moving(const Matrix& pose) const;

  Image first_, second_;
};

}  // namespace congeal
