#include "sensor/mixture.hpp"

#include <algorithm>

namespace congeal {
namespace {

// Keeps the covariance of identical or noiseless frames invertible, as a share of their power.
constexpr double kRidge = 1e-5;
// The scene starts with between these shares of the most power that the frames leave room for.
constexpr double kLeastPower = 1e-3, kMostPower = 0.97;
// A step takes these shares of the way for a shift and a contrast, and at most this many pixels.
constexpr float kShiftStep = 0.8f, kContrastStep = 0.5f, kLongestStep = 0.5f;
// What each frame's search and fit add to the log-likelihood by chance.
constexpr double kChance = 9;
// A peak this many pixels from a frame's place is another place.
constexpr float kElsewhere = 1.5f;
// Noise may have so many times the outer ring's power. What is more counts twice against a pattern.
constexpr double kNoiseRise = 3, kDiscount = 2;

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

}  // namespace

Mixture::Mixture(const Spectra& spectra, const Track& start, bool with_fixed)
    : spectra_(spectra), track_(start), with_fixed_(with_fixed) {
  for (const Ring& ring : spectra.rings) {
    const auto [inverse, at_rest] = weigh(ring, ring.covariance);
    at_rest_ += at_rest;
    // The scene's power by its moments, as EM would take long to find it.
    const ArrayXXcf unit = phases(ring, track_), weighed = mix(unit, inverse);
    const MatrixXd real = covariance_of(unit), seen = inverse * real;
    const ArrayXf expected = dots(unit, weighed).real();
    const double excess = (dots(weighed, ring.values).abs2() - expected).mean();
    const double scale = expected.square().mean() - (seen * seen).trace();
    const double top = kMostPower / std::pow((seen * seen * seen * seen).trace(), 0.25);
    const double power =
        with_fixed ? std::clamp(excess / std::max(scale, 1e-30), kLeastPower * top, top) : top;
    powers_.push_back({power, ring.covariance - power * real});
  }
}

const Track& Mixture::climb(int steps, bool moves) {
  // The last step only scores the track.
  for (int k = 0; k < steps; ++k) step(moves && k + 1 < steps);
  return track_;
}

void Mixture::step(bool moves) {
  const int count = spectra_.frames();
  Shifts slopes = Shifts::Zero(count, 2);
  std::vector<Eigen::Matrix2f> curvatures(count, Eigen::Matrix2f::Zero());
  ArrayXf gains = ArrayXf::Zero(count), masses = gains;
  track_.evidence = -at_rest_ - kChance * (count - 1);
  for (std::size_t r = 0; r < powers_.size(); ++r) {
    const Ring& ring = spectra_.rings[r];
    auto& [power, rest] = powers_[r];
    if (!with_fixed_) rest = MatrixXd(rest.diagonal().asDiagonal());
    const auto [inverse, without_scene] = weigh(ring, rest);
    const ArrayXXcf unit = phases(ring, track_), weighed = mix(unit, inverse);
    const ArrayXf gain = 1 + float(power) * dots(unit, weighed).real();
    // The variance and the mean of the scene, given the frames.
    const ArrayXf doubt = float(power) / gain;
    const ArrayXcf seen = dots(weighed, ring.values), scene = doubt * seen;
    track_.evidence += without_scene + (doubt * seen.abs2() - gain.log()).cast<double>().sum();

    const ArrayXXcf left = ring.values - unit.colwise() * scene;
    const ArrayXf energy = scene.abs2();
    power = (energy + doubt).mean();
    rest = covariance_of(left) +
           covariance_of(unit.colwise() * ArrayXcf(doubt.sqrt().cast<std::complex<float>>()));
    if (!moves) continue;

    // A Newton step on each frame's phase and amplitude.
    const ArrayXXcf pulls = mix(left, inverse);
    const Eigen::Matrix2f spread =
        ring.frequencies.transpose().lazyProduct(energy.matrix().asDiagonal() * ring.frequencies);
    for (int i = 0; i < count; ++i) {
      const ArrayXcf pull =
          (scene.conjugate() * pulls.col(i) - doubt * weighed.col(i)) * unit.col(i).conjugate();
      const Eigen::VectorXf turn = pull.imag();
      const float weight = float(inverse(i, i)) * track_.contrasts[i] * track_.contrasts[i];
      slopes(i, 0) -= turn.dot(ring.frequencies.col(0)),
          slopes(i, 1) -= turn.dot(ring.frequencies.col(1));
      curvatures[i] += weight * spread;
      gains[i] += pull.sum().real(), masses[i] += weight * float(power) * energy.size();
    }
  }
  for (int i = 0; i < count && moves; ++i) {
    const Eigen::RowVector2f move = slopes.row(i) * curvatures[i].inverse();
    if (!move.allFinite()) continue;
    track_.shifts.row(i) +=
        move * std::min(kShiftStep, kLongestStep * spectra_.pixel() / move.norm());
    track_.contrasts[i] *= 1 + std::clamp(gains[i] / masses[i], -1.f, 1.f) * kContrastStep;
  }
  track_.shifts.rowwise() -= track_.shifts.colwise().mean().eval();
}

Track Mixture::search_again() const {
  const int count = spectra_.frames();
  std::vector<std::vector<ArrayXcf>> cross(count);
  for (std::size_t r = 0; r < powers_.size(); ++r) {
    const Ring& ring = spectra_.rings[r];
    const MatrixXd inverse = weigh(ring, powers_[r].rest).first;
    const ArrayXXcf unit = phases(ring, track_), weighed = mix(unit, inverse);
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
  Track again{track_.shifts, spectra_.contrasts};
  for (int i = 0; i < count; ++i) {
    const Eigen::RowVector2f peak = spectra_.peak(cross[i]);
    if ((peak - track_.shifts.row(i)).norm() > kElsewhere * spectra_.pixel())
      again.shifts.row(i) = peak;
  }
  return again;
}

double Mixture::fixed_share() const {
  const Eigen::VectorXd level = track_.contrasts.cast<double>().matrix().normalized();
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
    moving += weight * scene * track_.contrasts.square().mean();
  }
  return fixed / (std::abs(fixed) + moving);
}

}  // namespace congeal
