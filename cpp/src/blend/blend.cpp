#include "congeal/blend.hpp"

#include <algorithm>

#include "blend/exposure.hpp"
#include "blend/membrane.hpp"
#include "blend/paint.hpp"
#include "blend/vignetting.hpp"
#include "core/require.hpp"

namespace congeal {
namespace {

using blending::Layer;

void check(const std::vector<ImageView>& images, const std::vector<Transform>& transforms,
           const WarpOutput& output) {
  require(!images.empty(), "there must be at least one image");
  require(images.size() == transforms.size(), "there must be one transform for each image");
  check_grid(output.grid, "the mosaic");
  require(output.pixels, "the mosaic has no memory");
  for (std::size_t i = 0; i < images.size(); ++i) {
    check_view(images[i], "an image");
    require(images[i].type == images[0].type && images[i].channels == images[0].channels,
            "the images must share one pixel type and number of channels");
    require(images[i].grid.dims() == 2 && transforms[i].dims() == 2 && output.grid.dims() == 2,
            "a mosaic, its images and their transforms must be 2-D");
  }
}

// Many images take a thread each, and a few share the threads in turn.
std::vector<Layer> make_layers(const std::vector<ImageView>& images,
                               const std::vector<Transform>& transforms,
                               const blending::Cells& cells, BlendOptions options, Job& job) {
  constexpr std::size_t kMany = 16;
  std::vector<Layer> layers(images.size());
  const auto lay = [&](std::size_t i) {
    layers[i] = make_layer(images[i], transforms[i], cells, options);
  };
  if (images.size() >= kMany) {
    options.execution = kOneThread;
    job.parallel_for(images.size(), double(images[0].grid.size()), lay);
  } else {
    options.execution.progress = [&job](double) { job.reach(0); };
    for (std::size_t i = 0; i < images.size(); ++i) lay(i);
  }
  return layers;
}

// Sets the layers' gains and lifts, and returns the light at a corner.
double compensate(std::vector<Layer>& layers, const blending::Cells& cells, int channels,
                  bool one_size, Job& job) {
  std::vector<blending::Overlaps> overlaps(channels);
  job.parallel_for(channels, cells.size(),
                   [&](auto c) { overlaps[c] = compare(layers, cells, int(c)); });
  const double corner = one_size ? remove_vignetting(layers, cells, overlaps) : 1;
  job.parallel_for(channels, cells.size(),
                   [&](auto c) { find_gains(layers, overlaps[c], int(c)); });
  return corner;
}

// Whether the images may be of one camera, held either way.
bool have_one_size(const std::vector<ImageView>& images) {
  const auto sides = [](const ImageView& image) {
    return std::minmax(image.grid.shape[1], image.grid.shape[2]);
  };
  return std::all_of(images.begin(), images.end(),
                     [&](auto& image) { return sides(image) == sides(images[0]); });
}

}  // namespace

BlendResult blend(const std::vector<ImageView>& images, const std::vector<Transform>& transforms,
                  const WarpOutput& output, const BlendOptions& options) {
  check(images, transforms, output);
  Job job(options.execution);
  const blending::Cells cells = blending::choose_cells(images, transforms, output.grid);
  std::vector<Layer> layers = make_layers(images, transforms, cells, options, job);
  job.reach(0.4);
  BlendResult result;
  if (options.compensate) {
    result.vignetting =
        compensate(layers, cells, images[0].channels - options.alpha, have_one_size(images), job);
  }
  const blending::Seams seams = find_seams(layers, cells, job);
  job.parallel_for(layers.size(), double(images[0].grid.size()),
                   [&](auto i) { layers[i].mix = find_mix(layers, int(i), cells, seams); });
  job.reach(0.6);
  paint(layers, cells, images[0].type, output, options.fill, job);
  job.reach(1);

  for (const Layer& layer : layers) result.gains.push_back(layer.gains);
  return result;
}

}  // namespace congeal
