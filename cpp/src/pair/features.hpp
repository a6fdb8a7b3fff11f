#pragma once

#include "image/keypoints.hpp"
#include "pair/direct.hpp"

namespace congeal {

/// Keypoints, RANSAC and then Lucas-Kanade towards one target, whose keypoints are found once. It
/// may serve many threads at once.
class KeypointAligner {
 public:
  /// A quick search, and then one among more and finer keypoints.
  static constexpr int kSearches = 2;

  explicit KeypointAligner(const DirectAligner& direct) : direct_(direct) {}

  /// The searches for one source.
  class Attempt {
   public:
    Attempt(const KeypointAligner& aligner, const MaskedImage& source)
        : aligner_(aligner), source_(source) {}

    /// Makes those of the first `searches` that are still needed. Returns whether the result is ok.
    bool reach(int searches);
    /// It has a transform if the keypoints agreed on one beyond chance.
    AlignResult result{Status::no_match, {}, 0, Method::features};

   private:
    const KeypointAligner& aligner_;
    const MaskedImage& source_;
    int done_ = 0;
  };

 private:
  const Keypoints& target_keypoints(int search) const;

  const DirectAligner& direct_;
  mutable std::once_flag once_[kSearches];
  mutable Keypoints keypoints_[kSearches];
};

}  // namespace congeal
