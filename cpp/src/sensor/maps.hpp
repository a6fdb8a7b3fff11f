// The pattern of one sheet.
#pragma once

#include <vector>

#include "sensor/sheet.hpp"

namespace congeal {

/// A sheet of brightness b holds the scene plus offset + b * gain. Dust and vignetting fade with
/// the light, and hot pixels do not.
struct Maps {
  Image offset, gain;

  /// The sheet without the pattern.
  Image clear(const Image& sheet) const;
};

/// What no lens has formed: the spikes that every sheet has, and the fine part of shared stripes.
Maps blemishes(const std::vector<Image>& sheets);

/// Those, and all else that the sheets share at rest, which includes a smear of the scene.
Maps shared_at_rest(const std::vector<Image>& sheets);

/// Two sheets that show one scene.
struct Link {
  std::size_t from, to;
  /// Between their indices.
  Matrix motion;
  /// The scene's contrast in the second, over that in the first.
  double gain;
};

/// Adds to the maps whatever keeps linked sheets from matching (Kuhn, Lin and Loranz, "Gain
/// calibrating nonuniform image-array data using only the image data", 1991). Detail that is coarse
/// for the motion takes many rounds.
void reconcile(const std::vector<Image>& sheets, const std::vector<Link>& links, int rounds,
               Maps& maps);

}  // namespace congeal
