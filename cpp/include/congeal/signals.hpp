#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/status.hpp"

namespace congeal {

/// Evenly sampled signals of float or double, packed as [trial][channel][sample]. Samples that are
/// not finite are missing, so a short trial is padded with NaN.
template <class T>
struct Trials {
  const T* data = nullptr;
  int count = 0, channels = 1, length = 0;
};

/// How a trial's time may differ from the template's.
enum class TimeModel {
  shift,
  affine,  ///< A shift and a stretch.
  warp,    ///< An increasing map of straight segments.
};

struct SignalOptions {
  TimeModel model = TimeModel::shift;
  /// The samples [first, second) of each trial that are compared. By default all.
  std::optional<std::pair<int, int>> window;
  /// How far a sample of the window may move. By default a quarter of the window, plus the spread
  /// of the trials' lengths if they may stretch.
  std::optional<double> max_shift;
  /// Of TimeModel::warp, from 2 to 32.
  int segments = 8;
  /// Whether each trial has a gain of its own.
  bool scale = false;

  Execution execution;
};

/// Times are in samples.
struct SignalResult {
  /// [trial][sample]: the template time of each sample. It increases strictly.
  std::vector<double> warps;
  /// How much later than the template each trial is, and the standard deviation of that. Along a
  /// trial that stretches, it is a mean weighted by the template's squared slope.
  std::vector<double> lags, lag_errors;
  std::vector<double> gains;
  /// The correlation of each filtered trial with the mean of the others.
  std::vector<double> scores;
  /// If the trials share nothing beyond chance, all are Status::no_match and none is moved.
  std::vector<Status> status;
  /// What was chosen: the sigma of the Gaussian that smoothed the trials for the fit, and the
  /// bound.
  double smoothing = 0, max_shift = 0;
};

/// Aligns two or more signals in time, with no reference. Smoothing and whitening follow from the
/// data. Channels may differ in units and offsets, and may depend linearly on each other.
template <class T>
SignalResult congeal_signals(const Trials<T>& trials, const SignalOptions& options = {});

/// Where `warp_signals` writes. Each has `length` samples a channel.
template <class T>
struct WarpedTrials {
  int length = 0;
  T* data = nullptr;
  /// 0 where a sample is out of view, and so is `fill`, or is missing, and so is NaN.
  std::uint8_t* valid = nullptr;
  /// [channel][sample]: the mean of the valid samples of the `members`; NaN if there are none.
  T* mean = nullptr;
};

struct SignalWarpOptions {
  double fill = 0;
  /// For each trial, or empty: what it is divided by, and whether it counts in the mean.
  std::vector<double> gains;
  std::vector<bool> members;

  Execution execution;
};

/// Resamples trials at the template's times 0, 1, ..., given `warps` as in SignalResult. The
/// interpolation is cubic, and clipped to each channel's range.
template <class T>
void warp_signals(const Trials<T>& trials, const double* warps, const WarpedTrials<T>& out,
                  const SignalWarpOptions& options = {});

}  // namespace congeal
