#include "congeal/blend.hpp"

#include "blend/exposure.hpp"
#include "blend/membrane.hpp"
#include "blend/paint.hpp"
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

}  // namespace

std::vector<std::vector<double>> blend(const std::vector<ImageView>& images,
                                       const std::vector<Transform>& transforms,
                                       const WarpOutput& output, const BlendOptions& options) {
  check(images, transforms, output);
  Job job(options.execution);
  const blending::Cells cells = blending::choose_cells(images, transforms, output.grid);
  std::vector<Layer> layers = make_layers(images, transforms, cells, options, job);
  job.reach(0.4);
  if (options.compensate) {
    job.parallel_for(images[0].channels - options.alpha, cells.size(),
                     [&](auto channel) { find_gains(layers, cells, int(channel)); });
  }
  const blending::Seams seams = find_seams(layers, cells, job);
  job.parallel_for(layers.size(), double(images[0].grid.size()),
                   [&](auto i) { layers[i].mix = find_mix(layers, int(i), cells, seams); });
  job.reach(0.6);
  paint(layers, cells, images[0].type, output, options.fill, job);
  job.reach(1);

  std::vector<std::vector<double>> gains;
  for (const Layer& layer : layers) gains.push_back(layer.gains);
  return gains;
}

}  // namespace congeal
