#include "signals/band.hpp"

namespace congeal::signals {
namespace {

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

/// From this step on, making only the rows that are kept beats the kernel, which makes them all.
constexpr int kLongStep = 5;

Sheet slope_of(const Sheet& sheet) {
  const auto rows = sheet.rows() - 1;
  return zeroed(sheet.bottomRows(rows) - sheet.topRows(rows));
}

/// Smooths by [1 2 1] / 4, its taps `gap` apart, which adds gap^2 / 2 to the variance.
void blur(Sheet& sheet, int gap) {
  const auto rest = sheet.rows() - gap;
  Sheet out = 0.5f * sheet;
  out.topRows(rest) += 0.25f * sheet.bottomRows(rest);
  out.bottomRows(rest) += 0.25f * sheet.topRows(rest);
  out.topRows(gap) += 0.25f * sheet.topRows(gap).colwise().reverse();
  out.bottomRows(gap) += 0.25f * sheet.bottomRows(gap).colwise().reverse();
  sheet = std::move(out);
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
  const auto mean = [&](const Sheet& s) { return s.leftCols(channels).squaredNorm(); };
  const auto noise = [&](const Sheet& s) {
    return s.rightCols(s.cols() - channels).squaredNorm() / float(count - 1);
  };

  const double louder = std::max(1.0, set.size() / kFewTrials), rows = set.window.size();
  Sheet smooth = all, best = all;
  double least = INFINITY, sigma = 0;
  for (double variance = 0; std::sqrt(variance) <= kWidest * rows;) {
    const Sheet lost = all - smooth;
    const double risk = mean(lost) - noise(lost) + louder * noise(smooth);
    if (risk < least) least = risk, best = smooth, sigma = std::sqrt(variance);
    const int gap = std::max(1, int(std::sqrt(variance)));
    blur(smooth, gap);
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
  Eigen::VectorXf taps = Eigen::VectorXf::Ones(2 * radius + 1);
  for (int k = 1; k <= radius; ++k) {
    taps[radius - k] = taps[radius + k] = float(std::exp(-0.5 * std::pow(k / band.smoothing, 2)));
  }
  taps /= taps.sum();
  const int start = set.window.first % step, rows = (set.rows() - start + step - 1) / step;
  const int first = set.window.first / step;
  Set out{std::vector<Sheet>(set.size()),
          set.weights,
          {first, first + (set.window.size() + step - 1) / step},
          set.origin + start,
          double(step)};
  const int padded = whole_blocks(set.rows());
  const int shape[] = {1, 1, int(taps.size())}, shifts[] = {1, set.channels(), padded};
  job.parallel_for(set.size(), double(set.rows()) * set.channels(), [&](std::ptrdiff_t i) {
    // Rows past the ends are missing, and so is whatever the taps make of them.
    Sheet wide = Sheet::Constant(padded + 2 * radius, set.channels(), NAN);
    wide.middleRows(radius, set.rows()) = set.sheets[i];
    if (step >= kLongStep) {
      out.sheets[i].resize(rows, set.channels());
      for (int c = 0; c < set.channels(); ++c) {
        for (int r = 0; r < rows; ++r)
          out.sheets[i](r, c) = wide.col(c).segment(start + r * step, taps.size()).dot(taps);
      }
      return;
    }
    Sheet smooth = Sheet::Zero(padded, set.channels());
    kernels::get().correlate(taps.data(), shape, wide.data(), shifts, smooth.data());
    out.sheets[i] = smooth(Eigen::seqN(start, rows, step), Eigen::seqN(0, set.channels()));
  });
  return out;
}

}  // namespace congeal::signals
