#include "congeal/mean.hpp"
#include "core/parallel.hpp"
#include "core/require.hpp"
#include "signals/cubic.hpp"
#include "signals/source.hpp"

namespace congeal {
namespace {

using namespace signals;

/// Places closer than this are one. It is far above the rounding of a time, and far below its
/// error.
constexpr double kSamePlace = 1e-7;

/// One trial's way to the template's samples, which all its channels take.
template <class T>
class Resampler {
 public:
  Resampler(const double* warp, int length, int outputs) : length_(length), places_(outputs) {
    double bend = 0;
    bool rising = true;
    for (int t = 1; t < length; ++t) {
      rising &= warp[t] > warp[t - 1];
      bend = std::max(bend, std::abs(warp[t] - warp[0] - t));
    }
    require(rising, "warps must increase");
    for (int t = 0, i = 0; t < outputs; ++t) {
      while (i + 2 < length && warp[i + 1] <= t) ++i;
      const auto [index, cubic] = places_[t] = place(i + (t - warp[i]) / (warp[i + 1] - warp[i]));
      if (bend >= kSamePlace || index < 1 || index >= length - 2) continue;
      even_ = {t, t + std::min(outputs - t, length - 2 - index)};
      for (int k = 1; k < even_.size(); ++k) places_[++t] = {index + k, cubic};
    }
  }

  void operator()(const T* row, kernels::Range range, T factor, T fill, T* out,
                  std::uint8_t* valid) const {
    const auto finish = [factor, low = T(range.low), high = T(range.high)](T value) {
      return std::min(std::max(value, low), high) * factor;
    };
    const Span even = shift(row, range, factor, out) ? even_ : Span{0, 0};
    std::fill(valid + even.first, valid + even.last, 1);
    for (const Span span : {Span{0, even.first}, Span{even.last, int(places_.size())}}) {
      for (int t = span.first; t < span.last; ++t) {
        const auto& [index, cubic] = places_[t];
        const T value = index < 0 ? NAN : cubic(row, index, length_);
        const bool finite = std::isfinite(value);
        out[t] = finite ? finish(value) : index < 0 ? fill : NAN;
        valid[t] = finite;
      }
    }
  }

 private:
  /// The sample before it, or -1 out of view.
  struct Place {
    int index = -1;
    Cubic<T> cubic{0};
  };

  /// Makes the outputs `even_`, unless there are none or they meet a gap.
  bool shift(const T* row, kernels::Range range, T factor, T* out) const {
    if (even_.size() == 0) return false;
    const auto& [index, cubic] = places_[even_.first];
    const auto& table = kernels::signals();
    const auto kernel = std::get<kernels::SignalKernels::Shift<T>>(
        std::pair(table.shift_floats, table.shift_doubles));
    return kernel(row + index, even_.size(), cubic.value, range, factor, out + even_.first);
  }

  /// A sample stands for the half step on either side of it, so the view is that much wider.
  Place place(double at) const {
    if (std::abs(at - std::rint(at)) < kSamePlace) at = std::rint(at);
    if (!(at >= -0.5 && at <= length_ - 0.5)) return {};
    at = std::clamp(at, 0.0, length_ - 1.0);
    return {int(at), Cubic<T>(T(at - int(at)))};
  }

  int length_;
  std::vector<Place> places_;
  /// For a shift, the outputs that have four neighbours, and so the same weights.
  Span even_{0, 0};
};

template <class T>
void average(const WarpedTrials<T>& out, int count, int channels,
             const SignalWarpOptions& options) {
  const Grid grid(channels, out.length);
  std::vector<ImageView> members, valid;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (!options.members.empty() && !options.members[i]) continue;
    members.emplace_back(out.data + i * grid.size(), grid);
    valid.emplace_back(out.valid + i * grid.size(), grid);
  }
  std::vector<double> sums(grid.size());
  std::vector<std::uint32_t> seen(grid.size());
  if (!members.empty() && !sums.empty())
    add_images(members, valid, {}, sums.data(), seen.data(), {options.execution.workers, {}});
  for (std::size_t k = 0; k < sums.size(); ++k) out.mean[k] = seen[k] ? T(sums[k] / seen[k]) : NAN;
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
  const std::ptrdiff_t size = std::ptrdiff_t{trials.channels} * trials.length;
  std::vector<kernels::Range> ranges(trials.channels);
  job.parallel_for(trials.channels, trials.count / 8.0 * trials.length, [&](std::ptrdiff_t c) {
    ranges[c] = kernels::get().range(
        source_of(row_of(trials, 0, c), {0, trials.length}, trials.count, size));
  });
  job.parallel_for(trials.count, double(size), [&](std::ptrdiff_t i) {
    const Resampler<T> resample(warps + i * trials.length, trials.length, out.length);
    const T factor = T(options.gains.empty() ? 1 : 1 / options.gains[i]);
    for (int c = 0; c < trials.channels; ++c) {
      const std::ptrdiff_t at = (i * trials.channels + c) * out.length;
      resample(row_of(trials, i, c), ranges[c], factor, T(options.fill), out.data + at,
               out.valid + at);
    }
  });
  average(out, trials.count, trials.channels, options);
}

template void warp_signals(const Trials<float>&, const double*, const WarpedTrials<float>&,
                           const SignalWarpOptions&);
template void warp_signals(const Trials<double>&, const double*, const WarpedTrials<double>&,
                           const SignalWarpOptions&);

}  // namespace congeal
