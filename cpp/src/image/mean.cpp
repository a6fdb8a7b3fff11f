#include "congeal/mean.hpp"

#include "core/parallel.hpp"
#include "core/require.hpp"
#include "image/bands.hpp"
#include "image/view.hpp"

namespace congeal {
namespace {

constexpr int kBandPixels = 1 << 13;

template <class Real>
void average(const std::vector<ImageView>& images, const std::vector<ImageView>& valid, Real* mean,
             const Execution& execution) {
  using kernels::kStreams;
  require(!images.empty(), "a mean needs at least one image");
  require(valid.empty() || valid.size() == images.size(), "there must be a mask for each image");
  const ImageView& first = images[0];
  for (std::size_t i = 0; i < images.size(); ++i) {
    check_view(images[i], "an image");
    require(images[i].grid.shape == first.grid.shape && images[i].channels == first.channels &&
                images[i].type == first.type,
            "the images of a mean must have one shape and pixel type");
    if (!valid.empty()) check_mask(valid[i], first.grid.shape, "a mask");
  }

  const Bands bands(first.grid.shape, kBandPixels, 1);
  Job(execution).parallel_for(bands.count(), bands.pixels() * images.size() / 4, [&](auto band) {
    const Box box = bands.box(band);
    for (int c = 0; c < first.channels; ++c) {
      std::vector<double> sum(volume(box.shape));
      std::vector<float> seen(sum.size());
      for (std::size_t i = 0; i < images.size(); i += kStreams) {
        const auto count = int(std::min(kStreams, images.size() - i));
        kernels::Source planes[kStreams], masks[kStreams]{};
        for (int k = 0; k < count; ++k) {
          planes[k] = channel_of(images[i + k], c, box);
          if (!valid.empty()) masks[k] = channel_of(valid[i + k], 0, box);
        }
        kernels::get().add_pixels(planes, masks, count, sum.data(), seen.data());
      }
      Real* out = mean + bands.offset(box) * first.channels + c;
      for (std::size_t p = 0; p < sum.size(); ++p)
        out[p * first.channels] = Real(sum[p] / std::max(seen[p], 1.f));
    }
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

}  // namespace congeal
