#include "congeal/signals.hpp"

#include "core/require.hpp"
#include "signals/band.hpp"
#include "signals/load.hpp"
#include "signals/passes.hpp"

namespace congeal {
namespace signals {
namespace {

constexpr int kFewestSamples = 8, kMostChannels = 1024;

/// The identity, with its knots spread over a span of samples.
TimeMap identity(Span span, int knots) {
  const Times times = Times::LinSpaced(knots, span.first, span.last);
  return {times, times};
}

void check(int count, int channels, int length, const SignalOptions& options) {
  require(count >= 2, "trials must hold at least two signals, not ", count);
  require(channels >= 1 && channels <= kMostChannels, "trials must have from 1 to ", kMostChannels,
          " channels, not ", channels, "; their axes are (trials, channels, samples)");
  require(length >= kFewestSamples, "trials must have at least ", kFewestSamples, " samples, not ",
          length, "; time is their last axis");
  const auto [first, last] = options.window.value_or(std::pair(0, length));
  require(first >= 0 && last <= length && first <= last - kFewestSamples,
          "window must hold at least ", kFewestSamples, " of the samples 0 to ", length - 1,
          ", not ", first, " to ", last - 1LL);
  require(options.max_shift.value_or(1) > 0, "max_shift must be positive");
  require(options.segments >= 2 && options.segments <= kMostSegments, "segments must be from 2 to ",
          kMostSegments, ", not ", options.segments);
}

}  // namespace
}  // namespace signals

template <class T>
SignalResult congeal_signals(const Trials<T>& trials, const SignalOptions& options) {
  using namespace signals;
  check(trials.count, trials.channels, trials.length, options);
  Job job(options.execution);
  const auto [first, last] = options.window.value_or(std::pair(0, trials.length));
  const Span window{first, last};
  const int knots =
      options.model == TimeModel::warp ? options.segments + 1 : 1 + int(options.model);

  std::vector<Estimate> estimates;
  int shortest = window.size();
  for (Span span : extents(trials, window)) {
    if (span.size() < kFewestSamples) span = window;
    estimates.push_back({identity(span, knots)});
    if (knots > 1) shortest = std::min(shortest, span.size());
  }
  const double usual = window.size() / 4.0 + (window.size() - shortest) / 2.0;
  const double reach = std::min(options.max_shift.value_or(usual), double(window.size()));
  const int back = int(reach + kReachBack * window.size()),
            ahead = int(reach + kReachAhead * window.size());
  const Span read{std::max(0, first - back), last + std::min(ahead, trials.length - last)};
  const Set samples = load(trials, read, window, job);

  const auto blank = std::count(samples.weights.begin(), samples.weights.end(), 0.f);
  const auto smoothing = trials.count - blank < 2
                             ? std::nullopt
                             : align(samples, {reach, options.scale}, estimates, job);

  SignalResult result;
  result.smoothing = smoothing.value_or(0), result.max_shift = reach;
  result.warps.reserve(std::size_t(trials.count) * trials.length);
  for (int i = 0; i < trials.count; ++i) {
    Estimate& one = estimates[i];
    if (!smoothing || samples.weights[i] == 0) {
      const Status why = samples.weights[i] == 0 ? Status::underconstrained : Status::no_match;
      one = {identity(window, 1), 1, 0, INFINITY, 0, why};
    }
    for (int t = 0; t < trials.length; ++t) result.warps.push_back(one.map(t));
    result.lags.push_back(one.lag), result.lag_errors.push_back(one.lag_error);
    result.gains.push_back(one.gain);
    result.scores.push_back(std::isnan(one.score) ? 0 : one.score);
    result.status.push_back(one.status);
  }
  job.reach(1);
  return result;
}

template SignalResult congeal_signals(const Trials<float>&, const SignalOptions&);
template SignalResult congeal_signals(const Trials<double>&, const SignalOptions&);

}  // namespace congeal
