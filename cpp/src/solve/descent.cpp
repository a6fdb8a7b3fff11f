#include "solve/descent.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

// The linearisation holds for about this far, in pixels.
constexpr double kLongestStep = 1.5;
// Keeps the step finite along a direction that the template does not constrain.
constexpr double kDamping = 1e-4;
// The most by which the secant may shorten or lengthen a step.
constexpr double kLeastBoost = 0.4, kMostBoost = 3;

}  // namespace

Descent::Projection Descent::project(const Table& table, const float* values, int channel,
                                     int first, int size) const {
  const int n = table.family.size();
  const std::ptrdiff_t at = table.start(channel) + first;
  const auto softness = float(1 / (table.loss.tail * misfit_));
  double sums[kernels::kMostColumns + 2];
  kernels::get().project(
      {values + at, table.mean.data() + at, table.weight.data() + at, table.energy.data() + at,
       matches_[channel].gain, matches_[channel].offset, softness},
      table.columns(channel, first), size, sums);
  Projection projection{Eigen::Map<Parameters>(sums, n)};
  projection.information = sums[n + 2];
  projection.misfit = sums[n + 3];
  if (table.loss.fit_tone) {
    projection.tone = {sums[n], sums[n + 1]};
    projection.gradient -= table.coupling[channel].lazyProduct(projection.tone);
  }
  return projection;
}

// Far from its place an image hardly correlates with the template, and its gain means little.
double Descent::gain() const {
  double sum = 0;
  for (const Match& match : matches_) sum += match.gain;
  return std::max(sum / matches_.size(), 0.5);
}

const Parameters& Descent::aim(const Table& table, const float* values,
                               const Parameters& deviation) {
  const int n = table.family.size();
  matches_.resize(table.channels);
  const double slope = gain();
  Parameters gradient = Parameters::Zero(n);
  double information = 0, misfit = 0;
  for (int c = 0; c < table.channels; ++c) {
    const Projection projection = project(table, values, c, 0, table.samples.size());
    gradient += projection.gradient;
    information += projection.information;
    misfit += projection.misfit;
    const Eigen::Vector2d change = table.tone_covariance[c] * projection.tone;
    matches_[c].gain += float(change[0]);
    matches_[c].offset += float(change[1]);
  }
  if (!(information > 0)) return newton_ = table.drift;
  misfit_ = std::max(misfit / information, 1e-6);

  // Missing and discounted samples shrink the image's own Hessian, by about this share.
  Hessian hessian = table.hessian * (slope * slope * information / table.information);
  hessian += table.metric * (kDamping * hessian.trace() / table.metric.trace());
  // The prior counts in proportion to the misfit: it holds a poor match in place, and leaves a
  // good one unbiased.
  const Parameters stiffness = table.loss.redundancy * misfit_ * table.prior.cwiseInverse();
  hessian.diagonal() += stiffness;
  gradient = slope * gradient + stiffness.cwiseProduct(deviation);
  const int free = std::min(free_, n);
  newton_.setZero(n);
  newton_.head(free) = -hessian.topLeftCorner(free, free).llt().solve(gradient.head(free));
  return newton_.allFinite() ? newton_ : newton_ = table.drift;
}

Matrix Descent::move(const Table& table) {
  const Parameters newton = newton_ - table.drift;
  // Noise and blur make the template's Hessian too large or too small; a secant finds by how much.
  const auto dot = [&](const Parameters& a, const Parameters& b) {
    return a.dot(table.metric.lazyProduct(b));
  };
  if (last_step_.size() > 0) {
    const double length = dot(last_step_, last_step_),
                 gained = dot(last_step_, last_newton_ - newton);
    const double wanted = gained > 0 ? length / gained : kMostBoost;
    boost_ = std::clamp(std::min(wanted, 2 * boost_), kLeastBoost, kMostBoost);
  }
  pull_ = boost_ * std::sqrt(std::max(dot(newton, newton), 0.0));
  last_newton_ = newton;
  last_step_ = newton * (boost_ * kLongestStep / std::max(pull_, kLongestStep));
  return table.family.exp(last_step_);
}

void Descent::adopt_into(std::vector<Tone>& tones) const {
  for (std::size_t c = 0; c < matches_.size(); ++c) {
    if (tones[c].scale == 0) continue;
    tones[c].offset += matches_[c].offset / tones[c].scale;
    tones[c].scale /= std::clamp(matches_[c].gain, 0.5f, 2.0f);
  }
}

// Stretches of a few rows are taken as independent, which covers noise that neighbours share. The
// difference between two adjacent ones cancels what is left of the misalignment.
Hessian Descent::scatter(const Table& table, const float* values, const Hessian& covariance) const {
  const int size = table.samples.size(), cols = table.samples.box_shape()[2];
  const int length = cols * std::clamp(size / cols / 24, 1, 4);
  Hessian total = Hessian::Zero(covariance.rows(), covariance.cols());
  for (int first = 0; first + 2 * length <= size; first += 2 * length) {
    Parameters difference = Parameters::Zero(table.family.size());
    for (int c = 0; c < table.channels; ++c) {
      difference += project(table, values, c, first, length).gradient;
      difference -= project(table, values, c, first + length, length).gradient;
    }
    const Parameters error = covariance.lazyProduct(difference) / gain();
    total += error.lazyProduct(error.transpose());
  }
  return total;
}

}  // namespace congeal
