// The images of a mosaic, each on its own part of the canvas. Gains, seams and the steps across
// them are found on square cells of the canvas, so that all images average the same pixels.
#pragma once

#include <vector>

#include "congeal/blend.hpp"
#include "image/image.hpp"

namespace congeal::blending {

/// The canvas's cells, with a rim of one cell around them.
struct Cells {
  int side;  ///< Even.
  int rows, cols;

  int size() const { return rows * cols; }
  Lattice lattice() const { return {{1, rows, cols}, Matrix::Identity()}; }
};

struct Layer {
  /// In cells. The image is absent from its rim.
  Box box;
  /// The box's pixels, packed and in the image's type, and whether each is valid.
  void* pixels;
  std::uint8_t* valid;
  Buffer storage;

  /// For each cell, its mean and greatest value; NaN unless all of its pixels are valid.
  Image means, peaks;
  /// The product of a cell's distances to the image's edges, across and down; 0 if it is absent.
  std::vector<float> depth;
  float greatest_depth;

  /// From the canvas's cells to the image, with its centre at 0 and its corners 1 from there.
  Matrix centred_from_cell;
  /// For each cell, the factor that undoes vignetting in the first so many channels, and that their
  /// means already have.
  std::vector<float> lift;
  int lifted_channels = 0;

  std::vector<double> gains;
  /// For each cell, what to add to each channel once the gain is out, and then the image's weight.
  Image mix;

  bool is_whole(int own) const { return !std::isnan(means.pixels[own]); }
  float level(int channel, int own) const {
    return means.channel(channel)[own] / float(gains[channel]);
  }
  /// The index in the box of one of the canvas's cells, which must lie in it.
  int own(const Cells& cells, int cell) const {
    return (cell / cells.cols - box.corner[1]) * box.shape[2] + cell % cells.cols - box.corner[2];
  }
  /// Calls body(index in the box, index on the canvas) where the image is present.
  template <class Body>
  void for_each_cell(const Cells& cells, Body body) const {
    for (int y = 0, own = 0; y < box.shape[1]; ++y) {
      const int first = (box.corner[1] + y) * cells.cols + box.corner[2];
      for (int x = 0; x < box.shape[2]; ++x, ++own) {
        if (depth[own] > 0) body(own, first + x);
      }
    }
  }
};

/// Cells of a size that suits the images as they lie on the canvas.
Cells choose_cells(const std::vector<ImageView>& images, const std::vector<Transform>& transforms,
                   const Grid& canvas);

Layer make_layer(const ImageView& image, const Transform& transform, const Cells& cells,
                 const BlendOptions& options);

}  // namespace congeal::blending
