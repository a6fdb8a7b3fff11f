#include "fuse/stack.hpp"

#include <algorithm>
#include <cmath>

#include "image/bands.hpp"
#include "image/filter.hpp"
#include "image/margins.hpp"
#include "kernels/fusion_kernels.hpp"

namespace congeal {
namespace {

constexpr int kBandPixels = 1 << 12;
// More would only refine an estimate that is already good to a tenth.
constexpr std::size_t kMostNoiseImages = 4;

}  // namespace

Halved::Halved(const Stack& stack, int times, Job& job) : Stack(stack), images_(layers.size()) {
  job.parallel_for(layers.size(), double(size()), [&](std::size_t i) {
    const ImageView view(layers[i].pixels, Grid(shape[0], shape[1], shape[2]));
    images_[i] = read(view, {}, {shape, Matrix::Identity()}, {{}, shape}, {Tone{}});
    for (int k = 0; k < times; ++k) images_[i] = halve(images_[i], kInPlane);
    layers[i].pixels = images_[i].channel(0);
  });
  shape = images_[0].lattice.shape;
}

Merged merge(const Stack& stack, bool with_noise, Job& job) {
  Merged merged{blank(stack.shape), blank(stack.shape), {}};
  const std::size_t count = stack.layers.size();
  merged.noise.resize(with_noise ? std::min(count - 1, kMostNoiseImages) : 0);
  for (Image& noise : merged.noise) noise = blank(stack.shape);

  const Bands bands(stack.shape, kBandPixels, 1);
  std::vector<int> fewest(bands.count());
  job.parallel_for(bands.count(), bands.pixels() * count, [&](std::ptrdiff_t band) {
    const std::ptrdiff_t at = bands.offset(bands.box(band)), size = volume(bands.box(band).shape);
    float *mean = &merged.mean.pixels[at], *weight = &merged.weight.pixels[at];
    Buffer seen(size, 0), unused(size, 0);
    std::fill_n(mean, size, 0.0f), std::fill_n(weight, size, 0.0f);
    for (Image& noise : merged.noise) std::fill_n(&noise.pixels[at], size, 0.0f);
    for (std::size_t i = 0; i < count; ++i) {
      float* noise =
          merged.noise.empty() ? unused.data() : &merged.noise[i % merged.noise.size()].pixels[at];
      kernels::fusion().add_frame(stack.layers[i].pixels + at, stack.layers[i].weight, size,
                                  {mean, weight, seen.data(), noise});
    }
    fewest[band] = int(kernels::get().range(channel_of({seen.data(), Grid(1, int(size))}, 0)).low);
    if (fewest[band] == 0) {
      for (std::ptrdiff_t p = 0; p < size; ++p) mean[p] = weight[p] > 0 ? mean[p] : NAN;
    }
    for (Image& noise : merged.noise) {  // 0 / 0 where a layer is alone.
      for (std::ptrdiff_t p = 0; p < size; ++p) noise.pixels[at + p] /= std::sqrt(seen[p] - 1);
    }
  });

  const int least = *std::min_element(fewest.begin(), fewest.end());
  merged.mean.has_missing = least == 0;
  job.parallel_for(merged.noise.size(), double(stack.size()), [&](std::size_t k) {
    float* noise = merged.noise[k].channel(0);
    if (least < 2) fill_missing(noise, stack.shape);
    const float* weight = merged.weight.channel(0);
    // Weights have a mean of 1, which is what a missing pixel's stand-in gets.
    for (std::ptrdiff_t p = 0; p < stack.size(); ++p) {
      noise[p] /= std::sqrt(weight[p] + float(weight[p] == 0));
    }
  });
  return merged;
}

Image Merged::energy() const {
  Image sum = blank(shape());
  values(sum) = 0;
  for (const Image& one : noise) values(sum) += values(one).square();
  return sum;
}

Image Merged::variance() const {
  Image full = energy();
  const Image thinned = blur(halve(halve(full, kInPlane), kInPlane), Point(0, 2, 2));
  values(full) = 0;
  add_stretched(thinned, 4, full);
  return full;
}

}  // namespace congeal
