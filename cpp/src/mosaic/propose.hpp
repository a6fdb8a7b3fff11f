// Three ways to guess which images overlap, and how.
#pragma once

#include "core/parallel.hpp"
#include "image/keypoints.hpp"
#include "mosaic/index.hpp"
#include "mosaic/link.hpp"

namespace congeal::mosaics {

using Pairs = std::vector<std::pair<int, int>>;

/// Rival guesses at one pair's transform, each good to a few pixels.
struct Proposal {
  int source, target;
  std::vector<Matrix> guesses;
  /// Stronger proposals are tried first.
  double strength;
};
using Proposals = std::vector<Proposal>;

/// Bright and dark spots of one size, each with the upright patch around it. They are dense, and
/// reach to within a few pixels of an image's edge, so even a narrow overlap holds some.
class Spots {
 public:
  /// Of the `wanted` images, halved `level` times.
  Spots(const Sheets& sheets, const std::vector<bool>& wanted, int level, Job& job);

  /// The shifts that several like spots vote for, between images of different `groups`.
  Proposals propose(const std::vector<int>& groups, Job& job) const;
  /// Adds the guesses that would fit as well if the images show a repeated pattern.
  Proposals with_rivals(Proposals proposals) const;

 private:
  double pixel_;
  std::vector<int> images_;
  std::vector<Point> places_;
  Index index_;
  /// For each image, the shift under which part of it repeats, or 0.
  std::vector<Point> periods_;
};

/// By keypoints, for each image and the few that share most with it; or, unless it is null, for the
/// pairs in `only`. Images of the same group are not tried.
Proposals propose_by_keypoints(const Sheets& sheets, const std::vector<int>& groups,
                               const Pairs* only, Model model, const KeypointOptions& options,
                               Job& job);

/// How far, in pixels, two images may lie from where their positions have them.
double leeway(const Sheet& source, const Sheet& target);

/// By correlation, within the leeway of the shift that the `positions` of each pair give.
Proposals propose_near(const Sheets& sheets, const std::vector<Point>& positions,
                       const Pairs& pairs, Job& job);

}  // namespace congeal::mosaics
