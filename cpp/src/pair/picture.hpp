#pragma once

#include "congeal/align.hpp"
#include "solve/frame.hpp"
#include "solve/patches.hpp"

namespace congeal {

/// One image of a pair, placed in the frame.
class Picture {
 public:
  Picture(const MaskedImage& input, const Frame& frame, const Matrix& where);

  const Matrix placement;
  /// Take the pyramid's values to mean 0 and variance 1.
  std::vector<Tone> tones;

  const Lattice& lattice(int level) const { return pyramid_.lattice(level); }
  /// Whether it has any detail.
  bool usable() const;
  /// Grey levels under `own_tones`, where the samples fall under `pose`.
  Patches intensity(const Samples& samples, const Matrix& pose,
                    const std::vector<Tone>& own_tones) const;
  /// A whole level, as it looks from a template on `like`. Features change with rotation, scale and
  /// perspective, so if the two differ in those, the image is resampled onto and around `like`.
  Image facing(int level, const Lattice& like) const;

 private:
  Pyramid pyramid_;
};

/// The features of one of the network's levels. Where the image is missing, so are they.
Image learned_features(const Image& grey, const Network& network, int level);

}  // namespace congeal
