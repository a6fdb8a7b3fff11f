#include "congeal/warp.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "core/parallel.hpp"
#include "core/require.hpp"
#include "image/bands.hpp"
#include "image/view.hpp"

namespace congeal {
namespace {

using kernels::Source;
using Bytes = std::unique_ptr<char[]>;

// The resampler works in tiles of this many rows.
constexpr int kBandRows = 32, kBandPixels = 1 << 15;

// One source on its way to the output.
class Warper {
 public:
  Warper(const ImageView& view, const Transform& transform, const WarpOptions& options)
      : bytes_(pixel_bytes(view.type)),
        source_from_output_(checked_inverse(to_matrix(transform), "a transform")),
        options_(options) {
    for (int c = 0; c < view.channels; ++c) {
      channels_.push_back(packed(channel_of(view, c)));
      const bool clipped = options.interpolation == Interpolation::cubic;
      ranges_.push_back(clipped ? kernels::get().range(channels_[c]) : kernels::Range{});
    }
  }

  void fill(const Box& band, char* pixels, std::uint8_t* valid) const {
    const int channels = int(channels_.size()), rows = band.shape[1], cols = band.shape[2];
    const Matrix map = source_from_output_ * translation(to_point(band.corner));
    const int order =
        options_.interpolation == Interpolation::cubic ? 3 : int(options_.interpolation);
    const Bytes scratch(channels > 1 ? new char[volume(band.shape) * bytes_] : nullptr);
    for (int c = 0; c < channels; ++c) {
      kernels::get().resample(
          channels_[c], {map.data(), order, options_.fill, ranges_[c]},
          {scratch ? scratch.get() : pixels, valid, {1, rows, cols}, {0, cols}});
      if (!scratch) break;
      const std::ptrdiff_t interleaved[] = {0, std::ptrdiff_t{cols} * channels, channels};
      kernels::get().copy({scratch.get(), channels_[c].type, {1, rows, cols}, {0, cols, 1}},
                          pixels + c * bytes_, interleaved);
    }
  }

 private:
  // The resampler needs adjacent columns, and offsets of 32 bits.
  Source packed(const Source& source) {
    const auto [planes, rows, cols] = source.shape;
    const double reach = std::abs(double(source.strides[0])) * (planes - 1) +
                         std::abs(double(source.strides[1])) * (rows - 1) + cols;
    if (source.strides[2] == 1 && reach <= std::numeric_limits<int>::max()) return source;
    copies_.emplace_back(new char[volume({planes, rows, cols}) * bytes_]);
    const Source copy{
        copies_.back().get(), source.type, {planes, rows, cols}, {rows * cols, cols, 1}};
    kernels::get().copy(source, copies_.back().get(), copy.strides);
    return copy;
  }

  std::ptrdiff_t bytes_;
  Matrix source_from_output_;
  const WarpOptions& options_;
  std::vector<Source> channels_;
  std::vector<kernels::Range> ranges_;
  std::vector<Bytes> copies_;
};

void check_fill(double fill, PixelType type) {
  with_pixel_type(type, [fill](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    require(!Limits::is_integer || (fill == std::floor(fill) && fill >= double(Limits::min()) &&
                                    fill <= double(Limits::max())),
            "fill=", fill, " does not fit the image's integer pixels; convert the image to float");
  });
}

}  // namespace

void warp(const ImageView& source, const Transform& transform, const WarpOutput& output,
          const WarpOptions& options) {
  warp(std::vector{source}, std::vector{transform}, output, options);
}

void warp(const std::vector<ImageView>& sources, const std::vector<Transform>& transforms,
          const WarpOutput& output, const WarpOptions& options) {
  require(sources.size() == transforms.size(), "there must be one transform for each image");
  check_grid(output.grid, "the output");
  require(output.pixels, "the output has no memory");
  if (sources.empty()) return;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    check_view(sources[i], "an image");
    require(sources[i].type == sources[0].type && sources[i].channels == sources[0].channels,
            "the images must share one pixel type and number of channels");
    require(transforms[i].dims() == sources[i].grid.dims() &&
                transforms[i].dims() == output.grid.dims(),
            "an image, its transform and the output must have the same dimension");
  }
  check_fill(options.fill, sources[0].type);

  Job job(options.execution);
  const Bands bands(output.grid.shape, kBandPixels, kBandRows);
  const auto count = std::ptrdiff_t(sources.size());
  const std::ptrdiff_t pixel_size = pixel_bytes(sources[0].type) * sources[0].channels;
  const auto fill = [&](const Warper& warper, std::ptrdiff_t image, std::ptrdiff_t band) {
    const Box box = bands.box(band);
    const std::ptrdiff_t at = image * output.grid.size() + bands.offset(box);
    warper.fill(box, static_cast<char*>(output.pixels) + at * pixel_size,
                output.valid ? output.valid + at : nullptr);
  };
  if (count >= bands.count()) {
    job.parallel_for(count, double(output.grid.size()), [&](std::ptrdiff_t i) {
      const Warper warper(sources[i], transforms[i], options);
      for (std::ptrdiff_t band = 0; band < bands.count(); ++band) fill(warper, i, band);
    });
  } else {
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      const Warper warper(sources[i], transforms[i], options);
      job.parallel_for(bands.count(), bands.pixels(), [&](auto band) { fill(warper, i, band); });
      job.reach(double(i) / count);
    }
  }
  job.reach(1);
}

}  // namespace congeal
