#include "congeal/mean.hpp"

#include <utility>

#include "core/parallel.hpp"
#include "core/require.hpp"
#include "image/bands.hpp"
#include "image/view.hpp"

namespace congeal {
namespace {

constexpr int kBandPixels = 1 << 13;

// Calls `take(place, sum, seen)` for each pixel and channel.
template <class Take>
void sum_up(const std::vector<ImageView>& images, const std::vector<ImageView>& valid,
            const std::vector<double>& gains, const Execution& execution, Take take) {
  using kernels::kStreams;
  require(!images.empty(), "a mean needs at least one image");
  require(valid.empty() || valid.size() == images.size(), "there must be a mask for each image");
  require(gains.empty() || gains.size() == images.size(), "there must be a gain for each image");
  const ImageView& first = images[0];
  for (std::size_t i = 0; i < images.size(); ++i) {
    check_view(images[i], "an image");
    require(images[i].grid.shape == first.grid.shape && images[i].channels == first.channels &&
                (images[i].type == first.type || !gains.empty()),
            "the images of a mean must have one shape and pixel type");
    if (!valid.empty()) check_mask(valid[i], first.grid.shape, "a mask");
  }

  const Bands bands(first.grid.shape, kBandPixels, 1);
  Job(execution).parallel_for(bands.count(), bands.pixels() * images.size() / 4, [&](auto band) {
    const Box box = bands.box(band);
    for (int c = 0; c < first.channels; ++c) {
      std::vector<double> sum(volume(box.shape)), own(gains.empty() ? 0 : sum.size());
      std::vector<float> seen(sum.size());
      const std::size_t step = gains.empty() ? kStreams : 1;
      for (std::size_t i = 0; i < images.size(); i += step) {
        const auto count = int(std::min(step, images.size() - i));
        kernels::Source planes[kStreams], masks[kStreams]{};
        for (int k = 0; k < count; ++k) {
          planes[k] = channel_of(images[i + k], c, box);
          if (!valid.empty()) masks[k] = channel_of(valid[i + k], 0, box);
        }
        kernels::get().add_pixels(planes, masks, count, (gains.empty() ? sum : own).data(),
                                  seen.data());
        const double gain = gains.empty() ? 1 : gains[i];
        for (std::size_t p = 0; p < own.size(); ++p) sum[p] += gain * std::exchange(own[p], 0);
      }
      const std::size_t start = bands.offset(box) * first.channels + c;
      for (std::size_t p = 0; p < sum.size(); ++p)
        take(start + p * first.channels, sum[p], seen[p]);
    }
  });
}

template <class Real>
void average(const std::vector<ImageView>& images, const std::vector<ImageView>& valid, Real* mean,
             const Execution& execution) {
  sum_up(images, valid, {}, execution, [mean](std::size_t place, double sum, float seen) {
    mean[place] = Real(sum / std::max(seen, 1.f));
  });
}

}  // namespace

void mean_image(const std::vector<ImageView>& images, const std::vector<ImageView>& valid,
                float* mean, const Execution& execution) {
  average(images, valid, mean, execution);
}

void mean_image(const std::vector<ImageView>& images, const std::vector<ImageView>& valid,
                double* mean, const Execution& execution) {
  average(images, valid, mean, execution);
}

void add_images(const std::vector<ImageView>& images, const std::vector<ImageView>& valid,
                const std::vector<double>& gains, double* sum, std::uint32_t* seen,
                const Execution& execution) {
  sum_up(images, valid, gains, execution, [=](std::size_t place, double more, float count) {
    sum[place] += more, seen[place] += std::uint32_t(int(count));
  });
}

double body_brightness(const ImageView& scan) {
  constexpr int kStep = 4;  // Every so many voxels along each axis are enough.
  check_view(scan, "a scan");
  const Shape& shape = scan.grid.shape;
  std::vector<double> values;
  with_pixel_type(scan.type, [&](auto zero) {
    for (int c = 0; c < scan.channels; ++c) {
      for (int z = 0; z < shape[0]; z += kStep) {
        for (int y = 0; y < shape[1]; y += kStep) {
          const auto* row =
              static_cast<const decltype(zero)*>(channel_of(scan, c, {{z, y, 0}, {}}).data);
          for (int x = 0; x < shape[2]; x += kStep) {
            if (const double value = double(row[x * scan.strides[2]]); std::isfinite(value))
              values.push_back(std::abs(value));
          }
        }
      }
    }
  });
  if (values.empty()) return 0;
  const auto all = Eigen::ArrayXd::Map(values.data(), Eigen::Index(values.size()));
  const auto bright = all >= std::min(all.mean(), all.maxCoeff());
  return bright.select(all, 0).sum() / double(bright.count());
}

}  // namespace congeal
