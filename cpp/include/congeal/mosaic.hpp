#pragma once

#include <array>
#include <optional>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"
#include "congeal/status.hpp"

namespace congeal {

struct MosaicOptions {
  /// Translation for a microscope's tiles, homography for photographs.
  Model model = Model::homography;
  /// The image whose plane and scale the mosaic has. By default one in the middle.
  std::optional<int> reference;
  /// Empty, or for each image roughly where its first pixel lies: (row, col), in pixels.
  std::vector<std::array<double, 2>> positions;
  Execution execution;
};

/// Where the images of a mosaic lie.
struct MosaicLayout {
  /// The canvas, which just holds the images that are placed.
  Grid grid;
  /// From each image's indices to the canvas's; the identity for one that is not placed.
  std::vector<Transform> transforms;
  std::vector<Status> status;
  /// Whether each image is part of the mosaic: it is ok, or it is underconstrained, and lies
  /// where weak overlaps or `positions` have it.
  std::vector<bool> placed;
  /// Images that overlap, directly or through others, share a number. The mosaic is of group 0: the
  /// reference's if one is given, and else the largest. An image that overlaps none has -1.
  std::vector<int> groups;
  /// Each image's mean correlation, in fine detail, with those that it overlaps.
  std::vector<double> scores;
  int reference = 0;
};

/// Finds which of two or more 2-D images overlap, in any order, and places them all so that loops
/// close. `blend` then makes the picture.
///
/// Throws std::invalid_argument if an image reaches 90 degrees from the reference, if perspective
/// enlarges the images more than 30-fold in area, or if the canvas would have 2^31 pixels.
MosaicLayout lay_out(const std::vector<ImageView>& images, const MosaicOptions& options = {});

}  // namespace congeal
