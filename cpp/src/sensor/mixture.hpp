// Frames as two layers. At frequency k, frame i holds c[i] exp(-i k . d[i]) s(k) of a scene s that
// is shifted by d[i], and a rest whose covariance between frames is real. That is true of noise,
// and of any pattern that does not move, however it fades. With s and the rest Gaussian, and of one
// power in each ring, the likelihood has a closed form, which EM climbs.
#pragma once

#include <cmath>
#include <vector>

#include "sensor/spectra.hpp"

namespace congeal {

/// The layer that moves.
struct Track {
  /// Their mean is 0.
  Shifts shifts;
  /// Its contrast in each frame, up to a common factor.
  Eigen::ArrayXf contrasts;
  /// The log-likelihood over that of frames in which nothing moves, less what chance gives.
  double evidence = -HUGE_VAL;

  /// About how far it goes.
  float reach() const { return 2 * shifts.rowwise().norm().maxCoeff(); }
};

class Mixture {
 public:
  /// Without a fixed layer, the rest is independent from frame to frame.
  Mixture(const Spectra& spectra, const Track& start, bool with_fixed = true);

  /// Takes some steps of EM, which may leave the shifts and contrasts as they are.
  const Track& climb(int steps, bool moves = true);
  /// The track with each frame where it best matches the scene that the others show.
  Track search_again() const;
  /// The fixed layer's share of the power that the frames' gradients have in common. What the model
  /// misses, such as a turn or a change of shape, shows both as a fixed layer and as a rest that is
  /// no noise. So the one is discounted by the other, and the share may be negative.
  double fixed_share() const;

 private:
  struct Powers {
    double scene;
    Eigen::MatrixXd rest;
  };

  void step(bool moves);

  const Spectra& spectra_;
  Track track_;
  bool with_fixed_;
  double at_rest_ = 0;
  std::vector<Powers> powers_;
};

}  // namespace congeal
