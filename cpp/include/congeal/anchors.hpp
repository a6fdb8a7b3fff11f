// Anchor points: places that look alike in every subject, and unlike their surroundings.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"
#include "congeal/status.hpp"

namespace congeal {

/// World coordinates, as a grid's `world_from_index` gives them. In 2-D the last is 0.
using Position = std::array<double, 3>;

struct AnchorOptions {
  /// The most anchors to return.
  int count = 20;
  /// The width of an anchor's window, in world units, and the least distance between two anchors.
  /// By default it follows the size of the object.
  std::optional<double> window;
  /// Where anchors may lie: a u8 view of the items' shape, nonzero where wanted.
  std::optional<ImageView> mask;
  /// If not empty, the anchors are put at these places, good or not, and keep their order.
  std::vector<Position> points;
  /// Whether the items are scans, as in CongealOptions. Without a mask, anchors then lie inside the
  /// main body.
  bool scanner = false;
  Execution execution;
};

struct Anchor {
  Position point{};
  /// How well a typical item's window agrees with the mean of the others', once they are congealed:
  /// a correlation of fine detail.
  double score = 0;
  /// The congealed window, packed: the mean of its local contrast, then each pixel's weight.
  std::vector<float> window;
};

/// All that it takes to find the anchors in another image.
struct Anchors {
  /// Best first.
  std::vector<Anchor> anchors;
  /// The square pixels that windows are made of, and how many of them span a window.
  Grid grid;
  int side = 0;
  /// The mean of the items, at about that resolution, packed.
  Grid mean_grid;
  std::vector<float> mean;
  bool scanner = false;
};

/// One anchor in one image.
struct Sighting {
  /// In the image's world coordinates. If the anchor was not found, where it was expected.
  Position point{};
  /// The correlation of fine detail with the anchor's window.
  double score = 0;
  bool found = false;
};

struct AnchorResult {
  Anchors anchors;
  /// For each item, each anchor.
  std::vector<std::vector<Sighting>> sightings;
};

struct Location {
  Status status = Status::no_match;
  /// The affine map from the image's world coordinates to the anchors'. Unless the status is ok it
  /// is a best guess, if any.
  std::optional<Transform> transform;
  /// One for each anchor; with no transform their points are NaN.
  std::vector<Sighting> sightings;
};

/// Finds anchors in two or more one-channel images that are already aligned on one grid. Where
/// fewer than `count` places are good, there are fewer anchors, or none.
AnchorResult find_anchors(const std::vector<ImageView>& aligned, const AnchorOptions& options = {});

/// Finds the anchors in an image of any grid, pose and brightness.
Location locate_anchors(const Anchors& anchors, const ImageView& image,
                        const Execution& execution = {});

}  // namespace congeal
