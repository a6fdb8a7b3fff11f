#include "sensor/layers.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

// Keeps the covariance of identical or noiseless frames invertible, as a share of their power.
constexpr double kRidge = 1e-5;
// A step goes this share of the way, and at most this many of the window's pixels.
constexpr float kDamping = 0.8f, kLongestStep = 0.5f;
// What each frame's search and fit add to the log-likelihood by chance.
constexpr double kChance = 9;
// A fixed layer matters if it has this share of the power in the gradients, and would hold a fit
// back by this many pixels. It is beyond doubt if it adds this much to the log-likelihood.
constexpr double kLeastShare = 0.2, kLeastBias = 0.1, kBeyondDoubt = 8;
constexpr double kGain = 0.5, kDiscount = 2, kPlain = 5, kNoiseRise = 3, kElsewhere = 1.5,
                 kAgain = 2;

using Eigen::ArrayXcf, Eigen::ArrayXf, Eigen::ArrayXXcf, Eigen::MatrixXd;

// Mixes the columns by a real matrix.
ArrayXXcf mix(const ArrayXXcf& values, const MatrixXd& by) {
  ArrayXXcf mixed = ArrayXXcf::Zero(values.rows(), values.cols());
  for (int i = 0; i < by.rows(); ++i) {
    for (int j = 0; j < by.cols(); ++j) mixed.col(i) += values.col(j) * float(by(i, j));
  }
  return mixed;
}

// For each row, the sum of conj(a) * b.
ArrayXcf dots(const ArrayXXcf& a, const ArrayXXcf& b) {
  ArrayXcf sum = a.col(0).conjugate() * b.col(0);
  for (int i = 1; i < a.cols(); ++i) sum += a.col(i).conjugate() * b.col(i);
  return sum;
}

// What a scene of value 1 adds to each frame.
ArrayXXcf phases(const Ring& ring, const Track& track) {
  ArrayXXcf result(ring.values.rows(), ring.values.cols());
  for (int i = 0; i < result.cols(); ++i) {
    const ArrayXf angles = ring.frequencies.col(0) * -track.shifts(i, 0) -
                           ring.frequencies.col(1) * track.shifts(i, 1);
    const ArrayXf cosines = track.contrasts[i] * angles.cos(),
                  sines = track.contrasts[i] * angles.sin();
    result.col(i).real() = cosines, result.col(i).imag() = sines;
  }
  return result;
}

// The inverse of a covariance in a ring, and the log-likelihood of the ring under it.
std::pair<MatrixXd, double> weigh(const Ring& ring, MatrixXd covariance) {
  covariance.diagonal().array() += kRidge * ring.covariance.diagonal().mean() + 1e-20;
  const Eigen::LLT<MatrixXd> root(covariance);
  MatrixXd inverse = root.solve(MatrixXd::Identity(covariance.rows(), covariance.cols()));
  const double misfit = inverse.cwiseProduct(ring.covariance).sum() +
                        2 * root.matrixLLT().diagonal().array().log().sum();
  return {std::move(inverse), -misfit * ring.values.rows()};
}

class Mixture {
 public:
  /// Without a fixed layer, the rest is independent from frame to frame.
  Mixture(const Spectra& spectra, const Track& start, bool with_fixed = true)
      : track(start), spectra_(spectra), with_fixed_(with_fixed) {
    for (const Ring& ring : spectra.rings) {
      const auto [inverse, at_rest] = weigh(ring, ring.covariance);
      at_rest_ += at_rest;
      // The scene's power by its moments, as EM would take long to find it.
      const ArrayXXcf unit = phases(ring, track), weighed = mix(unit, inverse);
      const MatrixXd real = covariance_of(unit), seen = inverse * real;
      const ArrayXf expected = dots(unit, weighed).real();
      const double excess = (dots(weighed, ring.values).abs2() - expected).mean();
      const double scale = expected.square().mean() - (seen * seen).trace();
      const double top = 0.97 / std::pow((seen * seen * seen * seen).trace(), 0.25);
      const double power = std::clamp(excess / std::max(scale, 1e-30), 1e-3 * top, top);
      powers_.push_back(
          {with_fixed ? power : top, ring.covariance - (with_fixed ? power : top) * real});
    }
  }

  /// Takes some steps of EM, which may leave the track as it is.
  Mixture& climb(int steps, bool moves = true) {
    for (int k = 0; k < steps; ++k) step(moves && k + 1 < steps);
    return *this;
  }

  /// Puts each frame where it best matches the scene that the others show.
  Track search_again() const {
    const int count = spectra_.frames();
    std::vector<std::vector<ArrayXcf>> cross(count);
    for (std::size_t r = 0; r < powers_.size(); ++r) {
      const Ring& ring = spectra_.rings[r];
      const MatrixXd inverse = weigh(ring, powers_[r].rest).first;
      const ArrayXXcf unit = phases(ring, track), weighed = mix(unit, inverse);
      const ArrayXXcf data = mix(ring.values, inverse);
      const ArrayXcf seen = dots(weighed, ring.values);
      const ArrayXf precision = float(1 / powers_[r].scene) + dots(unit, weighed).real();
      for (int i = 0; i < count; ++i) {
        const auto own = float(inverse(i, i));
        const ArrayXcf scene = (seen - weighed.col(i).conjugate() * data.col(i) / own) /
                               (precision - weighed.col(i).abs2() / own);
        cross[i].push_back(scene.conjugate() *
                           (data.col(i) - scene * (weighed.col(i) - own * unit.col(i))));
      }
    }
    Track again{track.shifts, spectra_.contrasts};
    for (int i = 0; i < count; ++i) {
      const Eigen::RowVector2f peak = spectra_.peak(cross[i]);
      if ((peak - track.shifts.row(i)).norm() > kElsewhere * spectra_.pixel())
        again.shifts.row(i) = peak;
    }
    return again;
  }

  /// The fixed layer's share of the power that the frames' gradients have in common. What the model
  /// misses, such as a turn or a change of shape, shows as a fixed layer and as a rest that is no
  /// noise, so the one is discounted by the other.
  double fixed_share() const {
    const Eigen::VectorXd level = track.contrasts.cast<double>().matrix().normalized();
    const auto changing = [&](const MatrixXd& rest) {
      return (rest.trace() - level.dot(rest * level)) / (level.size() - 1);
    };
    const double noise = kNoiseRise * changing(powers_.back().rest);
    double fixed = 0, moving = 0;
    for (std::size_t r = 0; r < powers_.size(); ++r) {
      const auto& [scene, rest] = powers_[r];
      const double weight = spectra_.rings[r].frequencies.squaredNorm();
      const double shared = (rest.sum() - rest.trace()) / (rest.size() - rest.rows());
      fixed += weight * (shared - kDiscount * std::max(changing(rest) - noise, 0.0));
      moving += weight * scene * track.contrasts.square().mean();
    }
    return fixed / (std::abs(fixed) + moving);
  }

  Track track;

 private:
  struct Powers {
    double scene;
    MatrixXd rest;
  };

  void step(bool moves) {
    const int count = spectra_.frames();
    Shifts slopes = Shifts::Zero(count, 2);
    std::vector<Eigen::Matrix2f> curvatures(count, Eigen::Matrix2f::Zero());
    ArrayXf gains = ArrayXf::Zero(count), masses = gains;
    track.evidence = -at_rest_ - kChance * (count - 1);
    for (std::size_t r = 0; r < powers_.size(); ++r) {
      const Ring& ring = spectra_.rings[r];
      auto& [power, rest] = powers_[r];
      if (!with_fixed_) rest = MatrixXd(rest.diagonal().asDiagonal());
      const auto [inverse, without_scene] = weigh(ring, rest);
      const ArrayXXcf unit = phases(ring, track), weighed = mix(unit, inverse);
      const ArrayXf gain = 1 + float(power) * dots(unit, weighed).real();
      const ArrayXf doubt = float(power) / gain;
      const ArrayXcf seen = dots(weighed, ring.values), scene = doubt * seen;
      track.evidence += without_scene + (doubt * seen.abs2() - gain.log()).cast<double>().sum();

      const ArrayXXcf left = ring.values - unit.colwise() * scene;
      const ArrayXf energy = scene.abs2();
      power = (energy + doubt).mean();
      rest = covariance_of(left) +
             covariance_of(unit.colwise() * ArrayXcf(doubt.sqrt().cast<std::complex<float>>()));
      if (!moves) continue;

      const ArrayXXcf pulls = mix(left, inverse);
      const Eigen::Matrix2f spread =
          ring.frequencies.transpose().lazyProduct(energy.matrix().asDiagonal() * ring.frequencies);
      for (int i = 0; i < count; ++i) {
        const ArrayXcf pull =
            (scene.conjugate() * pulls.col(i) - doubt * weighed.col(i)) * unit.col(i).conjugate();
        const Eigen::VectorXf turn = pull.imag();
        const float weight = float(inverse(i, i)) * track.contrasts[i] * track.contrasts[i];
        slopes(i, 0) -= turn.dot(ring.frequencies.col(0)),
            slopes(i, 1) -= turn.dot(ring.frequencies.col(1));
        curvatures[i] += weight * spread;
        gains[i] += pull.sum().real(), masses[i] += weight * float(power) * energy.size();
      }
    }
    for (int i = 0; i < count && moves; ++i) {
      const Eigen::RowVector2f move = slopes.row(i) * curvatures[i].inverse();
      if (!move.allFinite()) continue;
      track.shifts.row(i) +=
          move * std::min(kDamping, kLongestStep * spectra_.pixel() / move.norm());
      track.contrasts[i] *= 1 + std::clamp(float(kGain) * gains[i] / masses[i], -0.5f, 0.5f);
    }
    track.shifts.rowwise() -= track.shifts.colwise().mean().eval();
  }

  const Spectra& spectra_;
  bool with_fixed_;
  double at_rest_ = 0;
  std::vector<Powers> powers_;
};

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
  return 2 * track.shifts.rowwise().norm().maxCoeff() / spectra.pixel();
}

Track settle(const Spectra& spectra, const Track& track, float factor = 1) {
  return Mixture(spectra, {factor * track.shifts, track.contrasts}).climb(3).track;
}

// EM hardly changes the length of a short track, since a stronger scene that moves less looks much
// the same. So other lengths are tried.
Track best_length(const Spectra& spectra, const Track& track,
                  std::initializer_list<float> factors) {
  Track best = settle(spectra, track);
  for (const float factor : factors) {
    if (std::abs(factor - 1) * reach_of(track, spectra) > kPlain / 2) continue;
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
  for (int k = 0; k < kAgain && spectra.frames() > 2; ++k) {
    const Track again = Mixture(spectra, track).search_again();
    if (again.shifts == track.shifts) break;
    const Track tried = refine_track(spectra, again);
    if (!(tried.evidence > track.evidence)) break;
    track = tried;
  }
  return best_length(spectra, track, {0.93f, 1.07f});
}

bool is_held(const Spectra& spectra, const Track& track) {
  Mixture both(spectra, track);
  const auto matters = [&] {
    const double share = both.fixed_share();
    return share > kLeastShare && share * reach_of(track, spectra) > kLeastBias;
  };
  both.climb(1, false);
  if (!matters()) return false;
  both.climb(3, false);
  if (!matters()) return false;
  const int count = spectra.frames();
  const double freedom = spectra.rings.size() * count * (count - 1) / 2.0;
  const Track alone = Mixture(spectra, track, false).climb(8).track;
  return both.track.evidence - alone.evidence > kBeyondDoubt + freedom;
}

}  // namespace congeal
