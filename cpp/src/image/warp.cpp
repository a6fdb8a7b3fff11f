#include "congeal/warp.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "core/buffer.hpp"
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
  Warper(const ImageView& view, const Transform& transform, const WarpOptions& options, Job& job)
      : bytes_(pixel_bytes(view.type)),
        source_from_output_(checked_inverse(to_matrix(transform), "a transform")),
        options_(options) {
    interleaved_ = reads_interleaved(view);
    const ImageView source = interleaved_ ? view : readable(view, job);
    for (int c = 0; c < view.channels; ++c) {
      channels_.push_back(channel_of(source, c));
      const bool clipped = options.order == Interpolation::cubic;
      ranges_.push_back(clipped ? kernels::get().range(channels_[c]) : kernels::Range{});
    }
  }

  void fill(const Box& band, char* pixels, std::uint8_t* valid) const {
    const int channels = int(channels_.size()), rows = band.shape[1], cols = band.shape[2];
    const Matrix map = source_from_output_ * translation(to_point(band.corner));
    const int order = options_.order == Interpolation::cubic ? 3 : int(options_.order);
    if (interleaved_) {
      kernels::Resampling how{map.data(), order, 0.5, options_.fill, {}};
      how.interleaved = channels;
      return kernels::get().resample(channels_[0], how,
                                     {pixels, valid, {1, rows, cols}, {0, cols}});
    }
    const std::ptrdiff_t size = volume(band.shape);
    const Bytes planes(channels > 1 ? new char[channels * size * bytes_] : nullptr);
    for (int c = 0; c < channels; ++c) {
      char* out = planes ? planes.get() + c * size * bytes_ : pixels;
      kernels::get().resample(channels_[c], {map.data(), order, 0.5, options_.fill, ranges_[c]},
                              {out, c == 0 ? valid : nullptr, {1, rows, cols}, {0, cols}});
    }
    if (planes) kernels::get().interleave(planes.get(), channels_[0].type, channels, size, pixels);
  }

 private:
  // The resampler's offsets have 32 bits.
  static bool is_within_reach(const ImageView& view) {
    double reach = 0;
    for (int a = 0; a < 3; ++a)
      reach += std::abs(double(view.strides[a])) * view.grid.shape[a] * (view.grid.shape[a] > 1);
    return reach <= std::numeric_limits<int>::max();
  }

  bool reads_interleaved(const ImageView& view) const {
    return (view.channels == 3 || view.channels == 4) && view.strides[3] == 1 &&
           view.strides[2] == view.channels && view.grid.dims() == 2 && view.grid.shape[2] > 1 &&
           (view.type == PixelType::u8 || view.type == PixelType::f32) &&
           options_.order == Interpolation::linear && is_within_reach(view);
  }

  // Otherwise it needs adjacent columns.
  ImageView readable(const ImageView& view, Job& job) {
    const Shape& shape = view.grid.shape;
    if (view.strides[2] == 1 && is_within_reach(view)) return view;
    copy_ = Buffer(view.grid.size() * view.channels * bytes_ / std::ptrdiff_t{sizeof(float)} + 1);
    ImageView planar = view;
    planar.data = copy_.data();
    planar.strides = {shape[1] * shape[2], shape[2], 1, view.grid.size()};
    const Bands bands(shape, kBandPixels / 4, 1);
    job.parallel_for(bands.count(), bands.pixels(), [&](std::ptrdiff_t band) {
      for (int c = 0; c < view.channels; ++c) {
        void* to = const_cast<void*>(channel_of(planar, c, bands.box(band)).data);
        kernels::get().copy(channel_of(view, c, bands.box(band)), to, planar.strides.data());
      }
    });
    return planar;
  }

  std::ptrdiff_t bytes_;
  Matrix source_from_output_;
  const WarpOptions& options_;
  std::vector<Source> channels_;
  std::vector<kernels::Range> ranges_;
  bool interleaved_;
  Buffer copy_;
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
      Job alone(kOneThread);
      const Warper warper(sources[i], transforms[i], options, alone);
      for (std::ptrdiff_t band = 0; band < bands.count(); ++band) fill(warper, i, band);
    });
  } else {
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      const Warper warper(sources[i], transforms[i], options, job);
      job.parallel_for(bands.count(), bands.pixels(), [&](auto band) { fill(warper, i, band); });
      job.reach(double(i) / count);
    }
  }
  job.reach(1);
}

}  // namespace congeal
