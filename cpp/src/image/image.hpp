#pragma once

#include <vector>

#include "core/buffer.hpp"
#include "image/view.hpp"

namespace congeal {

/// The core's working image: packed floats, a channel after another, NaN where missing.
struct Image {
  Lattice lattice;
  int channels = 0;
  bool has_missing = false;
  Buffer pixels;

  Image() = default;
  Image(const Lattice& where, int channel_count, bool missing)
      : lattice(where), channels(channel_count), has_missing(missing), pixels(size()) {}

  std::ptrdiff_t size() const { return channels * lattice.size(); }
  float* channel(int c) { return pixels.data() + c * lattice.size(); }
  const float* channel(int c) const { return pixels.data() + c * lattice.size(); }
  ImageView view() const;
};

/// The map value -> (value - offset) * scale, for one channel.
struct Tone {
  double offset = 0, scale = 1;
};

/// For each channel, the tone that takes its valid pixels to [0, 1]; of scale 0 if they are all
/// alike. `mask` may have no data.
std::vector<Tone> unit_tones(const ImageView& view, const ImageView& mask);
/// For each channel, the tone that gives it mean 0 and variance 1.
std::vector<Tone> standard_tones(const Image& image);

/// Copies a box of `view`, whose whole lies on `lattice`. `mask` may have no data.
Image read(const ImageView& view, const ImageView& mask, const Lattice& lattice, const Box& box,
           const std::vector<Tone>& tones);

/// Resamples a channel linearly onto a packed box, `fill` where out of view.
void sample(const Image& image, int channel, const Matrix& image_from_box, const Shape& shape,
            float fill, float* out);
/// The same for every channel, NaN where out of view. They are written `step` floats apart.
void sample_all(const Image& image, const Matrix& image_from_box, const Shape& shape,
                std::ptrdiff_t step, float* out);
/// Resamples a channel of `spline_coefficients`, NaN from half a pixel beyond its outermost
/// centres. This cubic O-MOMS spline (Blu, Thevenaz and Unser, 2001) keeps nearly all detail, and
/// noise.
void sample_spline(const Image& coefficients, int channel, const Matrix& image_from_box,
                   const Shape& shape, float* out);

}  // namespace congeal
