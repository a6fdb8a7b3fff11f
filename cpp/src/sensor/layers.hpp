// Frames as two layers. At frequency k, frame i holds c[i] exp(-i k . d[i]) s(k) of a scene s that
// is shifted by d[i], and a rest whose covariance between frames is real. That is true of noise,
// and of any pattern that does not move, however it fades. With s and the rest Gaussian, and of one
// power in each ring, the likelihood has a closed form, which EM climbs.
#pragma once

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
};

/// A rough track, found afresh.
Track search_track(const Spectra& spectra);
/// The best track near this one, or near one of its shape but of another length.
Track refine_track(const Spectra& spectra, const Track& start);
/// The same, after a new search for each frame against the others.
Track mend_track(const Spectra& spectra, const Track& start);

/// Whether a fixed layer shows beyond doubt, and is strong enough to hold back a fit to the track.
bool is_held(const Spectra& spectra, const Track& track);

}  // namespace congeal
