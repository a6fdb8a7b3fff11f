// The small square on which images of any size, tone and polarity are compared.
#pragma once

#include "core/parallel.hpp"
#include "image/image.hpp"

namespace congeal::recognise {

/// The canvas spans [-1, 1] of its frame with this many pixels a side.
constexpr int kSide = 32;
constexpr double kPixel = 2.0 / kSide;
const Lattice& canvas();

/// A picture's frame is centred, and its longer side spans [-1, 1].
Matrix picture_from_index(const Shape& shape);

/// Throws std::invalid_argument, naming `what` and its place, unless each is a 2-D image.
void check_images(const std::vector<ImageView>& images, const char* what);

/// Whether the images typically show a figure on a plain ground, as writing does.
bool on_plain_ground(const std::vector<ImageView>& images, Job& job);

/// An image on the canvas: grey, within about [0, 1], and with nothing missing.
struct Figure {
  /// On a `plain` ground, the figure is made light on 0, and its moments standardise its place,
  /// size and slant. Otherwise the whole image fills the canvas.
  Figure(const ImageView& view, bool plain);

  /// It has no channels if the image is blank.
  Image image;
  /// To the canvas's frame from the picture's.
  Matrix standard = Matrix::Identity();

  bool blank() const { return image.channels == 0; }
};

}  // namespace congeal::recognise
