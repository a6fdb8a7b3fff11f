#include "signals/band.hpp"

#include "image/product.hpp"

namespace congeal::signals {
namespace {

using kernels::kBlock;

/// The smoothing suits an average of this many trials. Left to grow with their number, the band
/// would take in detail that is too faint to time a single one.
constexpr double kFewTrials = 40;
/// A Gaussian is cut at this many sigmas, and hides aliases if sigma is this many steps.
constexpr double kRadius = 2.5;
constexpr double kSigmaPerStep = 0.6;
/// The widest sigma and the longest quarter period, as shares of the window. Two quarters and a
/// radius are within kReachBack.
constexpr double kWidest = 1.0 / 16, kLongestQuarter = 1.0 / 10;
constexpr double kQuarterTurn = 1.5707963267948966;

/// Smooths by [1 2 1] / 4, its taps `gap` apart, which adds gap^2 / 2 to the variance.
Sheet blurred(const Sheet& sheet, int gap) {
  const int rows = int(sheet.rows());
  Sheet out(rows, sheet.cols());
  for (int c = 0; c < sheet.cols(); ++c) {
    const float* v = &sheet(0, c);
    float* to = &out(0, c);
    const auto mix = [&](int r, int before, int after) {
      to[r] = 0.5f * v[r] + 0.25f * (v[before] + v[after]);
    };
    for (int r = gap; r < rows - gap; ++r) mix(r, r - gap, r + gap);
    for (int r = 0, last = rows - 1; r < gap; ++r)  // The ends are mirrored.
      mix(r, gap - 1 - r, r + gap), mix(last - r, last - r - gap, last - (gap - 1 - r));
  }
  return out;
}

/// As the weights of a layer, whose outputs are a block of rows `step` apart: a Gaussian for each.
Eigen::MatrixXf block_of_taps(double sigma, int radius, int step) {
  Eigen::ArrayXf taps = Eigen::ArrayXf::Ones(2 * radius + 1);
  for (int k = 1; k <= radius; ++k)
    taps[radius - k] = taps[radius + k] = float(std::exp(-0.5 * std::pow(k / sigma, 2)));
  taps /= taps.sum();
  Eigen::MatrixXf weights = left_factor(kBlock, (kBlock - 1) * step + taps.size());
  for (int r = 0; r < kBlock; ++r) weights.row(r).segment(r * step, taps.size()) = taps;
  return weights;
}

}  // namespace

Band band_of_step(int step) { return {step > 1 ? kSigmaPerStep * step : 0, step, 1}; }

Band choose_band(const Set& set, int least_step, int most_step) {
  // Sums of the groups with half their signs changed hold as much noise as the mean, and no signal.
  std::vector<Sheet> groups = group_means(set, 4, set.window);
  if (groups.size() < 4) groups = group_means(set, 2, set.window);
  const int count = int(groups.size()), channels = set.channels();
  Sheet all = Sheet::Zero(set.window.size() - 1, count * channels);
  for (int g = 0; g < count; ++g) {
    const Sheet slope = slope_of(groups[g]);
    for (int k = 0; k < count; ++k) {
      const int shared = g & k;
      all.middleCols(k * channels, channels) += (shared == 1 || shared == 2 ? -1.f : 1.f) * slope;
    }
  }
  // The energy of so many of the sums, from the `first` on.
  const auto energy = [&](const Sheet& s, int first, int sums) {
    const kernels::Traces<const float> part{&s(0, first * channels), int(s.rows()), sums * channels,
                                            s.rows()};
    return kernels::signals().dot(part, part);
  };
  const auto mean = [&](const Sheet& s) { return energy(s, 0, 1); };
  const auto noise = [&](const Sheet& s) { return energy(s, 1, count - 1) / float(count - 1); };

  const double louder = std::max(1.0, set.size() / kFewTrials), rows = set.window.size();
  Sheet smooth = all, best = all;
  double least = INFINITY, sigma = 0;
  for (double variance = 0; std::sqrt(variance) <= kWidest * rows;) {
    const Sheet lost = all - smooth;
    const double risk = mean(lost) - noise(lost) + louder * noise(smooth);
    if (risk < least) least = risk, best = smooth, sigma = std::sqrt(variance);
    const int gap = std::max(1, int(std::sqrt(variance)));
    smooth = blurred(smooth, gap);
    variance += 0.5 * gap * gap;
  }

  // The squared frequency of the slope: of the mean alone, if that is higher than with the noise.
  const Sheet bend = slope_of(best);
  const double squared =
      std::max(mean(bend) / double(mean(best)),
               (mean(bend) + louder * noise(bend)) / (mean(best) + louder * noise(best)));
  const double quarter = std::fmin(kLongestQuarter * rows, kQuarterTurn / std::sqrt(squared));
  Band band =
      band_of_step(std::max(least_step, std::min(most_step, int(std::lround(quarter / 2)))));
  band.smoothing = std::max(band.smoothing, sigma);
  band.quarter = std::max(1, int(std::lround(quarter / band.step)));
  return band;
}

Set reduce(const Set& set, const Band& band, Job& job) {
  const int radius = int(kRadius * band.smoothing + 0.5), step = band.step;
  const Eigen::MatrixXf taps = block_of_taps(band.smoothing, radius, step);
  const int start = set.window.first % step, rows = (set.rows() - start + step - 1) / step;
  const int first = set.window.first / step;
  Set out{std::vector<Sheet>(set.size()),
          set.weights,
          {first, first + (set.window.size() + step - 1) / step},
          set.origin + start,
          double(step)};
  const int length = set.rows(), channels = set.channels();
  // The rows whose taps are all in view. The others are missing.
  const Span inner{(radius - start + step - 1) / step, (length - radius - start + step - 1) / step};
  const int padded = whole_blocks(inner.size()), top = start + inner.first * step - radius;
  job.parallel_for(set.size(), double(length) * channels, [&](std::ptrdiff_t i) {
    const Sheet& sheet = set.sheets[i];
    // The last block of a channel reads on into the next, for outputs that are dropped.
    Eigen::VectorXf values(sheet.size() + kBlock * step);
    kernels::signals().zero_missing(sheet.data(), sheet.size(), values.data());
    values.tail(kBlock * step).setZero();
    Sheet smooth(padded, channels);
    kernels::get().convolve({taps.data(), int(taps.cols()) - 1, kBlock, 1, 1, false},
                            {&values[top], channels, padded / kBlock, length, kBlock * step},
                            {smooth.data(), channels, padded / kBlock, padded, kBlock});
    // Whatever the taps make of a missing row is missing.
    for (int r = 0, t = top, last_missing = -1; r < inner.size(); ++r) {
      for (; t <= top + r * step + 2 * radius; ++t) {
        if (!known(sheet, t)) last_missing = t;
      }
      if (last_missing >= top + r * step) smooth.row(r).setConstant(NAN);
    }
    out.sheets[i].setConstant(rows, channels, NAN);
    out.sheets[i].middleRows(inner.first, inner.size()) = smooth.topRows(inner.size());
  });
  return out;
}

}  // namespace congeal::signals
