#include "congeal/warp.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "core/parallel.hpp"
#include "core/require.hpp"
#include "image/view.hpp"

namespace congeal {
namespace {

using kernels::Source;
using Bytes = std::unique_ptr<char[]>;

constexpr int kBandRows = 32;
constexpr std::ptrdiff_t kBandPixels = 1 << 15;

// Cuts a grid into bands of whole rows, each packed in memory: the unit of parallel work.
class Bands {
 public:
  explicit Bands(const Shape& shape) : shape_(shape) {
    rows_ = std::min(shape[1], std::max(1, int(kBandPixels / kBandRows / shape[2])) * kBandRows);
    per_plane_ = (shape[1] + rows_ - 1) / rows_;
  }
  std::ptrdiff_t count() const { return std::ptrdiff_t{per_plane_} * shape_[0]; }
  double pixels() const { return double(rows_) * shape_[2]; }
  Box box(std::ptrdiff_t band) const {
    const int row = int(band % per_plane_) * rows_;
    return {{int(band / per_plane_), row, 0}, {1, std::min(rows_, shape_[1] - row), shape_[2]}};
  }
  std::ptrdiff_t offset(const Box& box) const {
    return (std::ptrdiff_t{box.corner[0]} * shape_[1] + box.corner[1]) * shape_[2];
  }

 private:
  Shape shape_;
  int rows_, per_plane_;
};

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
    const int order = options_.interpolation == Interpolation::cubic ? 3 : int(options_.interpolation);
    const Bytes scratch(channels > 1 ? new char[volume(band.shape) * bytes_] : nullptr);
    for (int c = 0; c < channels; ++c) {
      kernels::get().resample(channels_[c], {map.data(), order, options_.fill, ranges_[c]},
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
    const Source copy{copies_.back().get(), source.type, {planes, rows, cols}, {rows * cols, cols, 1}};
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
    require(transforms[i].dims() == sources[i].grid.dims() && transforms[i].dims() == output.grid.dims(),
            "an image, its transform and the output must have the same dimension");
  }
  check_fill(options.fill, sources[0].type);

  Job job(options.execution);
  const Bands bands(output.grid.shape);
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

std::vector<double> mean_image(const std::vector<ImageView>& images,
                               const std::vector<ImageView>& valid, const Execution& execution) {
  require(!images.empty(), "a mean needs at least one image");
  require(valid.empty() || valid.size() == images.size(), "there must be a mask for each image");
  const Shape& shape = images[0].grid.shape;
  const int channels = images[0].channels;
  for (std::size_t i = 0; i < images.size(); ++i) {
    check_view(images[i], "an image");
    require(images[i].grid.shape == shape && images[i].channels == channels,
            "the images of a mean must have one shape");
    if (!valid.empty()) check_mask(valid[i], shape, "a mask");
  }

  std::vector<double> mean(volume(shape) * channels);
  const Bands bands(shape);
  Job(execution).parallel_for(bands.count(), bands.pixels() * images.size(), [&](auto band) {
    const Box box = bands.box(band);
    for (int c = 0; c < channels; ++c) {
      std::vector<double> sum(volume(box.shape));
      std::vector<float> count(sum.size());
      for (std::size_t i = 0; i < images.size(); ++i) {
        kernels::get().add_pixels(channel_of(images[i], c, box),
                                  valid.empty() ? Source{} : channel_of(valid[i], 0, box),
                                  sum.data(), count.data());
      }
      double* out = &mean[bands.offset(box) * channels + c];
      for (std::size_t p = 0; p < sum.size(); ++p) out[p * channels] = sum[p] / std::max(count[p], 1.f);
    }
  });
  return mean;
}

}  // namespace congeal
