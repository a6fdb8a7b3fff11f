#include "congeal/compound.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "core/require.hpp"
#include "fuse/calibrate.hpp"
#include "fuse/colour.hpp"
#include "fuse/independence.hpp"
#include "fuse/motion.hpp"
#include "fuse/move.hpp"
#include "fuse/outliers.hpp"
#include "fuse/speckle.hpp"
#include "fuse/spectral.hpp"
#include "image/margins.hpp"

namespace congeal {
namespace {

// An outlier differs by more than so many photons, or grey levels.
constexpr float kLeastQuanta = 6;
// A point that reflects strongly has speckle many times the contrast around it.
constexpr float kSpeckleContrast = 20;
// As a share of the largest value; less noise than this is left alone.
constexpr double kLeastNoise = 1e-12;

void check_inputs(const std::vector<ImageView>& frames, const CompoundOptions& options) {
  require(frames.size() >= 2, "compounding needs at least two frames, and got ", frames.size());
  require(!options.reference || std::size_t(*options.reference) < frames.size(),
          "reference must be the index of one of the ", frames.size(), " frames");
  require(options.smoothness > 0 && std::isfinite(options.smoothness),
          "smoothness must be positive");
  require(options.independence >= 0, "independence must not be negative");
  const int window = options.window.value_or(3);
  require(window % 2 == 1 && window >= 3 && window <= 25, "window must be odd, from 3 to 25");
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const std::string name = "frame " + std::to_string(i);
    check_view(frames[i], name);
    require(frames[i].channels == frames[0].channels, name, " has ", frames[i].channels,
            " channels, but frame 0 has ", frames[0].channels);
    require(options.align || frames[i].grid.shape == frames[0].grid.shape, name,
            " and frame 0 differ in shape, so they must be aligned; leave align at its default");
  }
}

// Takes the values to at most 1 by a power of two, which loses no bit. Their common part is taken
// off only if floats would have no room for the rest.
Tone working_tone(const std::vector<ImageView>& frames, Job& job) {
  std::vector<kernels::Range> ranges(frames.size() * frames[0].channels);
  job.parallel_for(ranges.size(), frames[0].grid.size() / 4.0, [&](std::size_t i) {
    ranges[i] = kernels::get().range(channel_of(frames[i % frames.size()], int(i / frames.size())));
  });
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (const auto& range : ranges)
    low = std::min(low, range.low), high = std::max(high, range.high);
  if (low > high) return {};
  const double offset = high - low < 1e-3 * std::abs(low) ? low : 0;
  int exponent;
  std::frexp(std::max(high - offset, offset - low), &exponent);
  return {offset, std::ldexp(1, -std::clamp(exponent, -1000, 1000))};
}

// A stack for each channel, of the frames that are ok or, if none is, of all.
std::vector<Stack> stack_frames(std::vector<Image>& frames, const std::vector<Status>& status,
                                const Shape& shape) {
  const bool any = std::count(status.begin(), status.end(), Status::ok) > 0;
  std::vector<Stack> stacks(frames[0].channels, {shape, {}});
  for (std::size_t i = 0; i < frames.size(); ++i) {
    for (std::size_t c = 0; c < stacks.size() && (status[i] == Status::ok || !any); ++c) {
      stacks[c].layers.push_back({frames[i].channel(int(c)), 1, i});
    }
  }
  return stacks;
}

// `variances` are the channels' own, and are used up.
void filter(std::vector<Merged>& channels, std::vector<Image>& variances, bool speckled,
            const CompoundOptions& options, Job& job) {
  std::vector<LogScale> logs;
  for (Merged& channel : channels) {
    if (channel.mean.has_missing) fill_missing(channel.mean.channel(0), channel.shape());
    if (speckled) logs.emplace_back(channel);
  }
  const ChannelBasis basis(channels);
  for (std::size_t c = 0; c < channels.size(); ++c) {
    if (speckled || basis.mixes()) variances[c] = channels[c].variance();
    if (kernels::get().range(channel_of(variances[c].view(), 0)).high < kLeastNoise * kLeastNoise)
      continue;
    const Image before = smooth_widely(channels[c].mean);
    options.method == CompoundMethod::spectral ? filter_spectra(channels[c], variances[c], job)
                                               : smooth_to_independence(channels[c], options, job);
    // A filter that adapts to the data drops more of their peaks than of their troughs.
    Image lost = smooth_widely(channels[c].mean);
    values(lost) = values(before) - values(lost);
    add_stretched(lost, kWideStep, channels[c].mean);
    job.reach(0.3 + 0.69 * (c + 1) / channels.size());
  }
  basis.restore(channels);
  for (std::size_t c = 0; c < logs.size(); ++c) logs[c].restore(channels[c]);
}

// Interleaves value(channel, pixel) times `unit`, with NaN where no frame has the pixel.
template <class Value>
std::vector<float> gather(const std::vector<Merged>& channels, float unit, Value value) {
  const std::size_t count = channels.size(), size = channels[0].mean.size();
  std::vector<float> out(size * count);
  for (std::size_t c = 0; c < count; ++c) {
    const float* weight = channels[c].weight.channel(0);
    for (std::size_t p = 0; p < size; ++p)
      out[p * count + c] = weight[p] > 0 ? unit * value(c, p) : NAN;
  }
  return out;
}

}  // namespace

CompoundResult compound(const std::vector<ImageView>& views, const CompoundOptions& options) {
  check_inputs(views, options);
  Job job(options.execution);
  const Recycler recycler;
  const std::size_t count = views.size();
  const Tone tone = working_tone(views, job);
  std::vector<Image> frames(count);
  std::vector<std::vector<Spike>> spikes(count);
  std::vector<double> quanta(count);
  job.parallel_for(count, double(views[0].grid.size()), [&](std::size_t i) {
    const Shape& shape = views[i].grid.shape;
    frames[i] = read(views[i], {}, {shape, Matrix::Identity()}, {{}, shape},
                     std::vector(views[i].channels, tone));
    quanta[i] = quantum(frames[i]);
    spikes[i] = lift_spikes(frames[i]);
  });

  CompoundResult result;
  result.reference = options.reference.value_or(0);
  result.transforms.assign(count, Transform(views[0].grid.dims()));
  result.status.assign(count, Status::ok);
  if (options.align) find_motion(views, frames, options, job, result);
  result.grid = views[result.reference].grid;
  job.parallel_for(count, 4.0 * frames[0].size(), [&](std::size_t i) {
    move_frame(frames[i], spikes[i], result.transforms[i], result.grid.shape);
  });
  job.reach(0.2);

  std::vector<Stack> stacks = stack_frames(frames, result.status, result.grid.shape);
  result.speckle = tone.offset == 0 && options.speckle.value_or(is_speckled(stacks[0]));
  result.weights = result.gains = result.rejected = std::vector<double>(count, 0);
  for (std::size_t c = 0; c < stacks.size(); ++c) {
    const std::vector<double> gains = calibrate(stacks[c], result.speckle, job);
    for (std::size_t k = 0; k < gains.size(); ++k) {
      const Stack::Layer& layer = stacks[c].layers[k];
      restore_spikes(spikes[layer.frame], int(c), gains[k], frames[layer.frame]);
      result.weights[layer.frame] += layer.weight / double(gains.size() * stacks.size());
      result.gains[layer.frame] += gains[k] / stacks.size();
    }
  }
  if (options.reject) {
    const Tolerance tolerance{kLeastQuanta * float(median(quanta)),
                              result.speckle ? kSpeckleContrast : 1};
    result.rejected = reject_outliers(stacks, frames, tolerance, job);
  }

  std::vector<Merged> channels;
  std::vector<Image> variances;
  for (const Stack& stack : stacks) {
    channels.push_back(merge(stack, true, job));
    variances.push_back(channels.back().variance());
  }
  frames.clear();
  job.reach(0.3);

  const bool fits_float = std::abs(std::log2(tone.scale)) < 100;
  const float unit = fits_float ? float(1 / tone.scale) : 1;
  result.offset = tone.offset, result.scale = fits_float ? 1 : 1 / tone.scale;
  result.noise =
      gather(channels, unit, [&](auto c, auto p) { return std::sqrt(variances[c].channel(0)[p]); });
  if (options.method != CompoundMethod::mean)
    filter(channels, variances, result.speckle, options, job);
  result.image = gather(channels, unit, [&](auto c, auto p) { return channels[c].mean.pixels[p]; });
  job.reach(1);
  return result;
}

}  // namespace congeal
