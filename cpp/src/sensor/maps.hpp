// The pattern of one channel of one plane, which is called a sheet.
#pragma once

#include <vector>

#include "image/image.hpp"

namespace congeal {

/// The mean of the pixels that are not missing; 0 if all are.
float brightness(const Image& sheet);

/// A sheet of brightness b holds the scene plus offset + b * gain. Dust and vignetting fade with
/// the light, and hot pixels do not.
struct Maps {
  Image offset, gain;

  /// The sheet without the pattern.
  Image clear(const Image& sheet) const;
};

/// The spikes that every sheet has, at their mean height.
Maps hot_pixels(const std::vector<Image>& sheets);

/// Those, and shading too broad to be of use in a fit.
Maps plainly_fixed(const std::vector<Image>& sheets);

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
