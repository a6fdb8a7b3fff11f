#include "image/image.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

// A fit uses no extrapolated value, but must not lose the edge to rounding.
constexpr double kRounding = 1e-4;
// The lowest float, with which rasters mark pixels that have no data.
constexpr double kNoData = -3.4028e38;

// Calls body(index in the packed box) for each pixel of the box that the mask leaves out.
template <class Body>
void for_each_masked(const ImageView& mask, const Box& box, Body body) {
  if (!mask.data) return;
  const auto* marks = static_cast<const std::uint8_t*>(channel_of(mask, 0, box).data);
  std::ptrdiff_t i = 0;
  for (int z = 0; z < box.shape[0]; ++z) {
    for (int y = 0; y < box.shape[1]; ++y) {
      const std::uint8_t* row = marks + z * mask.strides[0] + y * mask.strides[1];
      for (int x = 0; x < box.shape[2]; ++x, ++i) {
        if (!row[x]) body(i);
      }
    }
  }
}

// Masked pixels may hold anything, such as a marker of -1e30, so they must not set the range.
kernels::Range valid_range(const ImageView& view, const ImageView& mask, int channel) {
  const auto& kernel = kernels::get();
  if (!mask.data) return kernel.range(channel_of(view, channel));
  const Shape& shape = view.grid.shape;
  kernels::Range found{HUGE_VAL, -HUGE_VAL};
  for (int z = 0; z < shape[0]; ++z) {
    for (int y = 0; y < shape[1]; ++y) {
      const auto* row =
          static_cast<const std::uint8_t*>(mask.data) + z * mask.strides[0] + y * mask.strides[1];
      const auto* end = row + shape[2];
      for (auto last = row; last != end;) {
        const auto first = std::find_if(last, end, [](std::uint8_t mark) { return mark != 0; });
        if (first == (last = std::find(first, end, 0))) break;
        const Box run{{z, y, int(first - row)}, {1, 1, int(last - first)}};
        const auto [low, high] = kernel.range(channel_of(view, channel, run));
        found = {std::min(found.low, low), std::max(found.high, high)};
      }
    }
  }
  return found;
}

void resample(const Image& image, int channel, const kernels::Resampling& how, const Shape& shape,
              float* out) {
  const Shape& from = image.lattice.shape;
  kernels::get().resample(
      {image.channel(channel),
       PixelType::f32,
       {from[0], from[1], from[2]},
       {from[1] * from[2], from[2], 1}},
      how, {out, nullptr, {shape[0], shape[1], shape[2]}, {shape[1] * shape[2], shape[2]}});
}

}  // namespace

ImageView Image::view() const {
  const Shape& shape = lattice.shape;
  ImageView view(pixels.data(), Grid(shape[0], shape[1], shape[2]));
  view.channels = channels;
  view.strides[3] = lattice.size();
  return view;
}

std::vector<Tone> unit_tones(const ImageView& view, const ImageView& mask) {
  std::vector<Tone> tones(view.channels, {0, 0});
  for (int c = 0; c < view.channels; ++c) {
    const auto [low, high] = valid_range(view, mask, c);
    // Beside such a marker every other value rounds to one, so the image counts as blank.
    if (std::abs(low / kNoData - 1) < 1e-3) continue;
    if (high > low && std::isnormal(1 / (high - low))) tones[c] = {low, 1 / (high - low)};
  }
  return tones;
}

std::vector<Tone> standard_tones(const Image& image) {
  std::vector<Tone> tones(image.channels, {0, 0});
  for (int c = 0; c < image.channels; ++c) {
    double count = 0, sum = 0, squares = 0;
    for (const float* v = image.channel(c); v < image.channel(c + 1); ++v) {
      if (!std::isnan(*v)) count += 1, sum += *v, squares += double(*v) * *v;
    }
    const double mean = sum / count, variance = squares / count - mean * mean;
    if (variance > 1e-12 * mean * mean) tones[c] = {mean, 1 / std::sqrt(variance)};
  }
  return tones;
}

Image read(const ImageView& view, const ImageView& mask, const Lattice& lattice, const Box& box,
           const std::vector<Tone>& tones) {
  Image image(lattice.crop(box), view.channels, false);
  for (int c = 0; c < view.channels; ++c) {
    float* out = image.channel(c);
    image.has_missing |=
        kernels::get().convert(channel_of(view, c, box), tones[c].offset, tones[c].scale, out);
    for_each_masked(mask, box, [&](std::ptrdiff_t i) { out[i] = NAN, image.has_missing = true; });
  }
  return image;
}

void sample(const Image& image, int channel, const Matrix& image_from_box, const Shape& shape,
            float fill, float* out) {
  resample(image, channel, {image_from_box.data(), 1, kRounding, fill, {}}, shape, out);
}

void sample_all(const Image& image, const Matrix& image_from_box, const Shape& shape,
                std::ptrdiff_t step, float* out) {
  resample(
      image, 0,
      {image_from_box.data(), 1, kRounding, NAN, {}, image.channels, image.lattice.size(), step},
      shape, out);
}

void sample_spline(const Image& coefficients, int channel, const Matrix& image_from_box,
                   const Shape& shape, float* out) {
  resample(coefficients, channel, {image_from_box.data(), kernels::kSpline, 0.5, NAN, {}}, shape,
           out);
}

}  // namespace congeal
