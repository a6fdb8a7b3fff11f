#pragma once

#include "pair/coarse.hpp"

namespace congeal {

inline MaskedImage crop(const MaskedImage& input, const Box& box) {
  return {crop(input.image, box), crop(input.mask, box)};
}

/// Lucas-Kanade towards one target, which is prepared once. It may serve many threads at once.
class DirectAligner {
 public:
  DirectAligner(const MaskedImage& fixed, Model motion, const Network& cascade,
                const Execution& threads)
      : target(fixed), model(motion), network(cascade), execution(threads) {}

  const MaskedImage target;
  const Model model;
  const Network& network;
  /// For the work on one pair.
  const Execution execution;

  /// `start` may be null. If the rival succeeds, the result is `no_match`.
  AlignResult align(const MaskedImage& source, const Transform* start, Method method,
                    const Rival& rival = {}) const;

 private:
  mutable std::once_flag once_;
  mutable std::optional<Reference> shared_;
};

}  // namespace congeal
