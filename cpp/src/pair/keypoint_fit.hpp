#pragma once

#include "congeal/status.hpp"
#include "image/keypoints.hpp"

namespace congeal {

/// A transform from the keypoints of two images.
struct KeypointFit {
  /// How far an inlier may lie from its partner, in the target's pixels that were searched.
  static constexpr double kReach = 2.5;

  /// Ok if more matches agree than chance allows, on a transform that a camera could give.
  Status status = Status::no_match;
  /// Between the images' indices.
  Matrix target_from_source = Matrix::Identity();
  std::vector<KeypointMatch> inliers;
};

/// By RANSAC, from `match_keypoints(source, target)` or from any other putative matches.
KeypointFit fit_keypoints(const Keypoints& source, const Keypoints& target,
                          const std::vector<KeypointMatch>& matches, Model model);

}  // namespace congeal
