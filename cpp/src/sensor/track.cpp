#include "sensor/track.hpp"

#include <algorithm>

namespace congeal {
namespace {

// Lengths that differ by more than this many pixels are not mistaken for each other.
constexpr float kPlainChange = 2.5f;
constexpr int kMostSearches = 2;
// A fixed layer matters if it has this share, and would hold a fit back by this many pixels. It is
// beyond doubt if it adds this much to the log-likelihood, and 1 for each of its parameters.
constexpr double kLeastShare = 0.2, kLeastBias = 0.1, kBeyondDoubt = 8;

using Eigen::ArrayXcf, Eigen::ArrayXf, Eigen::MatrixXd;

// The peak of the odd part of two frames' correlation, to which no fixed layer adds. It overstates
// a shift that is smaller than the scene's detail.
Eigen::RowVector2f odd_peak(const Spectra& spectra, int from, int to) {
  std::vector<ArrayXcf> cross;
  for (const Ring& ring : spectra.rings) {
    const MatrixXd& both = ring.covariance;
    const double change = 1 - both(from, to) / std::sqrt(both(from, from) * both(to, to) + 1e-60);
    ArrayXf odd = (ring.values.col(to) * ring.values.col(from).conjugate()).imag();
    odd *= float(std::sqrt(std::max(change, 0.0) / (odd.square().mean() + 1e-30)));
    odd *= (odd.abs() + odd.abs().mean() + 1e-30f).rsqrt();  // So that no few waves decide.
    cross.push_back(odd * std::complex<float>(0, 1));
  }
  return spectra.peak(cross);
}

// How far the scene goes, in the window's pixels.
float reach_of(const Track& track, const Spectra& spectra) {
  return track.reach() / spectra.pixel();
}

Track settle(const Spectra& spectra, const Track& track, float factor = 1) {
  return Mixture(spectra, {factor * track.shifts, track.contrasts}).climb(3);
}

// EM hardly changes the length of a short track, since a stronger scene that moves less looks much
// the same. So other lengths are tried.
Track best_length(const Spectra& spectra, const Track& track,
                  std::initializer_list<float> factors) {
  Track best = settle(spectra, track);
  for (const float factor : factors) {
    if (std::abs(factor - 1) * reach_of(track, spectra) > kPlainChange) continue;
    const Track tried = settle(spectra, track, factor);
    if (tried.evidence > best.evidence) best = tried;
  }
  return best;
}

}  // namespace

Track search_track(const Spectra& spectra) {
  const int count = spectra.frames();
  Track best{Shifts::Zero(count, 2), spectra.contrasts};
  for (int anchor = 0; anchor < count; anchor += count > 3 ? count - 1 : count) {
    Track track{Shifts::Zero(count, 2), spectra.contrasts};
    for (int i = 0; i < count; ++i) {
      if (i != anchor) track.shifts.row(i) = odd_peak(spectra, anchor, i);
    }
    track.shifts.rowwise() -= track.shifts.colwise().mean().eval();
    track = best_length(spectra, track, {0.25f, 0.5f});
    if (track.evidence > best.evidence) best = track;
  }
  return best;
}

Track refine_track(const Spectra& spectra, const Track& start) {
  return best_length(spectra, best_length(spectra, start, {0.5f, 0.7f, 1.35f}), {0.85f, 1.15f});
}

Track mend_track(const Spectra& spectra, const Track& start) {
  Track track = refine_track(spectra, start);
  for (int k = 0; k < kMostSearches && spectra.frames() > 2; ++k) {
    const Track again = Mixture(spectra, track).search_again();
    if (again.shifts == track.shifts) break;
    const Track tried = refine_track(spectra, again);
    if (!(tried.evidence > track.evidence)) break;
    track = tried;
  }
  return best_length(spectra, track, {0.93f, 1.07f});
}

double fixed_share(const Spectra& spectra, const Track& track) {
  Mixture both(spectra, track);
  both.climb(2, false);
  const double share = both.fixed_share();
  if (!(share > kLeastShare && share * reach_of(track, spectra) > kLeastBias))
    return std::fmin(share, 0);
  const int count = spectra.frames();
  const double freedom = spectra.rings.size() * count * (count - 1) / 2.0;
  const double to_beat = both.climb(2, false).evidence - kBeyondDoubt - freedom;
  // One layer that looks like these two moves less than the second, by about the first's share.
  const auto rest = float(1 - share);
  for (const float factor : {rest, 1.4f * rest, 0.7f * rest, 1.f}) {
    Mixture alone(spectra, {factor * track.shifts, track.contrasts}, false);
    if (alone.climb(8).evidence >= to_beat) return 0;
  }
  return share;
}

}  // namespace congeal
