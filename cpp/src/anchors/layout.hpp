#pragma once

#include "congeal/anchors.hpp"
#include "image/image.hpp"

namespace congeal {

/// Where anchors are looked for, and at what resolution.
struct Layout {
  /// The mean of the items. Its frame is the region's indices.
  Image mean;
  /// Square pixels around the allowed places, and how many of them span a window.
  Grid region;
  int side;
  Matrix region_from_index;
  /// On the region: above a half where an anchor may lie.
  Image allowed;
};

Layout lay_out(const std::vector<ImageView>& aligned, const AnchorOptions& options);

}  // namespace congeal
