#include "sensor/pattern.hpp"

#include <algorithm>
#include <cmath>

#include "image/defects.hpp"
#include "image/filter.hpp"
#include "sensor/drift.hpp"
#include "sensor/overlay.hpp"

namespace congeal {
namespace {

// Two layers cannot be told from chance in frames with a shorter side than this.
constexpr int kShortestSide = 40;
// The pattern comes from up to so many frames, or so many pixels a sheet.
constexpr std::size_t kFewestFrames = 6, kMostFrames = 30, kMostPixels = 1 << 27;
// More rounds of `reconcile` mend no more fits. Shading has no detail finer than this blur.
constexpr int kRounds = 12;
constexpr double kSmooth = 2;
// A frame that clearing makes this much rougher never had the pattern.
constexpr float kMostRoughening = 2;

// A pattern's values are these, then each sheet's offset, NaN under an overlay, and gain.
enum Header { kPlanes, kRows, kCols, kChannels, kOffset, kExponent, kHeader };

Tone tone_of(const Pattern& pattern) {
  const double scale = std::ldexp(1, int(pattern.values[kExponent]));
  return {pattern.values[kOffset] / scale, scale};
}

// For values of about 0 to 1, so that their squares fit a float.
Pattern header_for(const ImageView& frame, const ImageView& mask) {
  Tone widest{0, HUGE_VAL};
  for (const Tone& tone : unit_tones(frame, mask)) {
    if (tone.scale > 0 && tone.scale < widest.scale) widest = tone;
  }
  if (std::isinf(widest.scale)) return {};
  const int exponent = std::ilogb(widest.scale);
  const Shape& shape = frame.grid.shape;
  return {{float(shape[0]), float(shape[1]), float(shape[2]), float(frame.channels),
           float(std::ldexp(widest.offset, exponent)), float(exponent)}};
}

bool fits(const ImageView& frame, const Pattern& pattern) {
  const Shape& shape = frame.grid.shape;
  const float own[] = {float(shape[0]), float(shape[1]), float(shape[2]), float(frame.channels)};
  return pattern.values.size() == kHeader + 2 * std::size_t(volume(shape)) * frame.channels &&
         std::equal(own, own + kOffset, pattern.values.begin());
}

// Up to `wanted` of the frames, less any that are blank. They come in couples spread over the set,
// since only neighbours may overlap.
Reel choose(const Reel& all, std::size_t wanted) {
  const std::size_t count = std::min(wanted, all.size());
  const std::size_t couples = std::max<std::size_t>((count - 1) / 2, 1);
  const Box row{{all.shape()[0] / 2, all.shape()[1] / 2, 0}, {1, 1, all.shape()[2]}};
  const auto varies = [&](const ImageView& view, const ImageView& mask) {
    const std::vector<Tone> tones = unit_tones(view, mask);
    return std::any_of(tones.begin(), tones.end(), [](auto tone) { return tone.scale > 0; });
  };
  std::vector<std::size_t> chosen;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t i = k + (all.size() - count) * (k / 2) / couples;
    if (varies(crop(all.frames[i], row), crop(all.masks[i], row)) ||
        varies(all.frames[i], all.masks[i]))
      chosen.push_back(i);
  }
  return all.only(chosen);
}

// Each pixel's own value is estimated only if it must be, as its noise is then fixed too.
Maps maps_of(const std::vector<Image>& sheets, const Drift& drift) {
  Maps hot = blemishes(sheets);
  if (drift.links.empty()) return hot;
  Maps maps = shared_at_rest(sheets);
  const auto apart_from_hot = [&](auto change) {
    values(maps.offset) -= values(hot.offset);
    change(maps.offset), change(maps.gain);
    values(maps.offset) += values(hot.offset);
  };
  if (!drift.marked)
    apart_from_hot(keep_shading);
  else if (!drift.far)
    apart_from_hot(keep_shading_and_stripes);
  if (drift.marked || !drift.far) reconcile(sheets, drift.links, kRounds, maps);
  if (!drift.marked) apart_from_hot([](Image& map) { map = blur(map, kSmooth); });
  return maps;
}

}  // namespace

Pattern find_pattern(const std::vector<ImageView>& frames, const std::vector<ImageView>& masks,
                     Model model, Job& job) {
  const Reel all(frames, masks);
  const Shape& shape = all.shape();
  const auto alike = [&](const ImageView& frame) { return frame.grid.shape == shape; };
  if (std::min(shape[1], shape[2]) < kShortestSide ||
      !std::all_of(frames.begin(), frames.end(), alike))
    return {};
  if (inside_padding(frames)) return {};  // A fit leaves that out by itself.
  const Recycler recycler;
  const std::size_t size = std::size_t(shape[1]) * shape[2];
  Reel reel = choose(all, std::clamp(kMostPixels / size, kFewestFrames, kMostFrames));
  if (reel.size() < 2) return {};
  Pattern pattern = header_for(reel.frames[0], reel.masks[0]);
  if (pattern.values.empty()) return {};  // Its range is too wide even for a double.
  reel.tone = tone_of(pattern);
  const auto is_masked = [](const ImageView& mask) { return mask.data != nullptr; };
  std::vector<std::uint8_t> beside;
  if (std::none_of(masks.begin(), masks.end(), is_masked)) beside = beside_overlay(reel);
  if (!beside.empty()) reel.masks.assign(reel.size(), {beside.data(), frames[0].grid});
  const Drift drift = find_drift(reel, model, job);
  if (!drift.hot && drift.links.empty() && beside.empty()) return {};

  pattern.values.resize(kHeader + 2 * size * reel.sheets());
  job.parallel_for(reel.sheets(), 100.0 * size, [&](std::ptrdiff_t index) {
    std::vector<Image> sheets;
    for (std::size_t i = 0; i < reel.size(); ++i) sheets.push_back(reel.sheet(i, int(index)));
    const Maps maps = maps_of(sheets, drift);
    float* out = &pattern.values[kHeader + 2 * size * index];
    std::copy_n(maps.gain.channel(0), size, std::copy_n(maps.offset.channel(0), size, out));
    for (std::size_t i = 0; i < beside.size(); ++i) out[i] = beside[i] ? out[i] : NAN;
  });
  // Links lie in the plane, so maps of its own would hide a plane's drift in depth.
  for (int c = 0; c < frames[0].channels && shape[0] > 1 && !drift.links.empty(); ++c) {
    auto planes = Eigen::ArrayXXf::Map(&pattern.values[kHeader + 2 * size * c * shape[0]], 2 * size,
                                       shape[0]);
    planes.colwise() = planes.rowwise().mean().eval();
  }
  return pattern;
}

Cleared clear(const std::vector<ImageView>& frames, const std::vector<ImageView>& masks,
              const Pattern& pattern, Job& job) {
  Cleared cleared{frames, std::vector<Image>(frames.size())};
  if (pattern.values.empty()) return cleared;
  const Reel all(frames, masks);
  job.parallel_for(frames.size(), double(pattern.values.size()), [&](std::size_t i) {
    if (!fits(frames[i], pattern)) return;
    Reel one = all.only({i});
    one.tone = tone_of(pattern);
    Image copy({one.shape(), Matrix::Identity()}, frames[i].channels, true);
    float before = 0, after = 0;
    for (int index = 0; index < one.sheets(); ++index) {
      Image sheet = one.sheet(0, index);
      const std::ptrdiff_t size = sheet.size();
      const auto map = [&](int k) {
        return Eigen::ArrayXf::Map(&pattern.values[kHeader + (2 * index + k) * size], size);
      };
      before += roughness(sheet);
      values(sheet) -= map(0) + brightness(sheet) * map(1);
      sheet.has_missing |= map(0).hasNaN();
      after += roughness(sheet);
      values(copy).segment(index * size, size) = values(sheet);
    }
    if (after > kMostRoughening * before) return;
    cleared.copies[i] = std::move(copy);
    cleared.views[i] = cleared.copies[i].view(), cleared.views[i].grid = frames[i].grid;
  });
  return cleared;
}

}  // namespace congeal
