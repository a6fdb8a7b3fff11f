// Climbing the likelihood of two layers, from the starts that it needs.
#pragma once

#include "sensor/mixture.hpp"

namespace congeal {

/// A rough track, found afresh.
Track search_track(const Spectra& spectra);
/// The best track near this one, or near one of its shape but of another length.
Track refine_track(const Spectra& spectra, const Track& start);
/// The same, after a new search for each frame against the others.
Track mend_track(const Spectra& spectra, const Track& start);

/// The share of what the frames have in common that is fixed, if that shows beyond doubt and is
/// enough to hold back a fit to the track. Otherwise 0, or less if the frames are not two layers.
double fixed_share(const Spectra& spectra, const Track& track);

}  // namespace congeal
