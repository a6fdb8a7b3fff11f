#include <cstring>
#include <numeric>

#include "congeal/signals.hpp"
#include "core/parallel.hpp"
#include "core/require.hpp"
#include "signals/cubic.hpp"

namespace congeal {
namespace {

using signals::Cubic;

/// Places closer than this are one. It is far above the rounding of a time, and far below its
/// error.
constexpr double kSamePlace = 1e-7;

/// Where in a trial each output sample lies.
struct Places {
  /// NaN out of view.
  std::vector<double> at;
  /// For a shift, the outputs [first, last) that have four neighbours, and so the same weights.
  int first = 0, last = 0;
};

/// A sample stands for the half step on either side of it, so the view is that much wider.
Places invert(const double* warp, int length, int outputs) {
  Places places{std::vector<double>(outputs)};
  bool shift = true, rising = true;
  for (int t = 1; t < length; ++t) {
    rising &= warp[t] > warp[t - 1];
    shift &= std::abs(warp[t] - warp[0] - t) < kSamePlace;
  }
  require(rising, "warps must increase");
  for (int t = 0, i = 0; t < outputs; ++t) {
    while (i + 2 < length && warp[i + 1] <= t) ++i;
    double at = i + (t - warp[i]) / (warp[i + 1] - warp[i]);
    if (std::abs(at - std::rint(at)) < kSamePlace) at = std::rint(at);
    places.at[t] = at >= -0.5 && at <= length - 0.5 ? std::clamp(at, 0.0, length - 1.0) : NAN;
    if (!shift || !(at >= 1 && at < length - 2)) continue;
    if (places.last == 0) places.first = t;
    places.last = t + 1;
  }
  return places;
}

/// The least and the greatest finite value of a channel, and whether it has no others.
template <class T>
struct Range {
  T low, high;
  bool whole;
};

template <class T>
Range<T> range_of(const Trials<T>& trials, std::ptrdiff_t channel) {
  // Kept for each sample until the end, so that the loop is one of vectors.
  const T far = INFINITY;
  std::vector<T> low(trials.length, far), high(trials.length, -far), probe(trials.length);
  for (std::ptrdiff_t i = 0; i < trials.count; ++i) {
    const T* row = trials.data + (i * trials.channels + channel) * trials.length;
    for (int t = 0; t < trials.length; ++t) {
      const T zero = row[t] - row[t], value = row[t] + zero;  // Both NaN, unless it is finite.
      low[t] = std::min(T(low[t]), value), high[t] = std::max(T(high[t]), value), probe[t] += zero;
    }
  }
  return {*std::min_element(low.begin(), low.end()), *std::max_element(high.begin(), high.end()),
          std::accumulate(probe.begin(), probe.end(), T(0)) == 0};
}

template <class T>
void resample(const T* row, int length, const Places& places, const Range<T> range, T factor,
              T fill, T* out, std::uint8_t* valid) {
  const auto finish = [=](T value) {
    return std::min(std::max(value, range.low), range.high) * factor;
  };
  const int first = places.first, last = range.whole ? places.last : first;
  for (const auto& [from, to] : {std::pair(0, first), std::pair(last, int(places.at.size()))}) {
    for (int t = from; t < to; ++t) {
      const double at = places.at[t];
      const T value = std::isnan(at) ? NAN : Cubic<T>(T(at - int(at)))(row, int(at), length);
      valid[t] = std::isfinite(value);
      out[t] = valid[t] ? finish(value) : std::isnan(at) ? fill : NAN;
    }
  }
  if (first == last) return;
  const double start = places.at[first];
  const Cubic<T> cubic(T(start - int(start)));
  for (int k = 0; k < last - first; ++k)
    out[first + k] = finish(cubic.inside(row + int(start) + k));
  std::fill(valid + first, valid + last, 1);
}

template <class T>
void add_valid(const T* values, const std::uint8_t* valid, int length, double* sums, int* counts) {
  for (int first = 0; first < length; ++first) {  // Run by run, so that the loops are of vectors.
    const void* gap = std::memchr(valid + first, 0, length - first);
    const int last = gap ? int(static_cast<const std::uint8_t*>(gap) - valid) : length;
    for (; first < last; ++first) sums[first] += values[first], ++counts[first];
  }
}

}  // namespace

template <class T>
void warp_signals(const Trials<T>& trials, const double* warps, const WarpedTrials<T>& out,
                  const SignalWarpOptions& options) {
  require(trials.length >= 2, "trials must have at least two samples");
  for (const std::size_t size : {options.gains.size(), options.members.size()}) {
    require(size == 0 || size == std::size_t(trials.count),
            "gains and members must have one entry for each trial");
  }
  Job job(options.execution);
  const int length = out.length;
  std::vector<Places> places(trials.count);
  job.parallel_for(trials.count, length, [&](std::ptrdiff_t i) {
    places[i] = invert(warps + i * trials.length, trials.length, length);
  });
  job.parallel_for(trials.channels, double(trials.count) * length, [&](std::ptrdiff_t c) {
    const auto row = [&](std::ptrdiff_t i) { return i * trials.channels + c; };
    const Range<T> range = range_of(trials, c);
    std::vector<double> sums(length);
    std::vector<int> counts(length);
    for (int i = 0; i < trials.count; ++i) {
      T* values = out.data + row(i) * length;
      std::uint8_t* valid = out.valid + row(i) * length;
      resample(trials.data + row(i) * trials.length, trials.length, places[i], range,
               T(options.gains.empty() ? 1 : 1 / options.gains[i]), T(options.fill), values, valid);
      if (!options.members.empty() && !options.members[i]) continue;
      add_valid(values, valid, length, sums.data(), counts.data());
    }
    for (int t = 0; t < length; ++t)
      out.mean[c * length + t] = counts[t] ? T(sums[t] / counts[t]) : NAN;
  });
}

template void warp_signals(const Trials<float>&, const double*, const WarpedTrials<float>&,
                           const SignalWarpOptions&);
template void warp_signals(const Trials<double>&, const double*, const WarpedTrials<double>&,
                           const SignalWarpOptions&);

}  // namespace congeal
