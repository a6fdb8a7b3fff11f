#include "joint/common_ground.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"
#include "joint/inputs.hpp"
#include "joint/precision.hpp"

namespace congeal {
namespace {

// The items are looked at in no more than about this many pixels a side, in 2-D and in 3-D.
constexpr double kMostSide[] = {110, 40};
// Shared detail is pooled over this share of that side, and kept above this share of its peak.
constexpr double kPooling = 0.05, kLeastShare = 0.25;
// Items that agree this well are views of one scene, all of which helps.
constexpr double kOneScene = 0.5;

}  // namespace

std::vector<std::uint8_t> common_ground(const Grid& grid, const std::vector<ImageView>& items,
                                        const CongealOptions& options, Job& job) {
  const Frame frame = template_frame(grid, options);
  Shard shard(items, options, frame, job);
  if (shard.members().size() < 2) return {};

  const int level = frame.level_within(kMostSide[grid.dims() - 2]);
  const Samples samples(level, frame.pixel(level), frame.wanted(level));
  const Recipe recipe(Features::orientation, Criterion::entropy, false);
  const Family shifts(Model::translation, grid.dims());
  shard.enter(samples, recipe);
  Stage stage(shard, samples, shifts, recipe, 0, job);
  stage.score();
  if (shard.median_score() > kOneScene) return {};

  Image shared(samples.boxes()[0], 1, false);
  shared.pixels = shared_information(stage);
  shared = blur(shared, kPooling * std::pow(samples.lattice().size(), 1.0 / grid.dims()));
  const auto least = float(kLeastShare * kernels::get().range(channel_of(shared.view(), 0)).high);
  if (!(least > 0)) return {};
  const Lattice full = frame.lattice(0);
  Buffer detail(full.size());
  sample(shared, 0, shared.lattice.frame_from_index.inverse() * full.frame_from_index, full.shape,
         0, detail.data());
  std::vector<std::uint8_t> mask(full.size());
  std::transform(detail.data(), detail.data() + full.size(), mask.begin(),
                 [least](float v) { return v > least; });
  if (std::count(mask.begin(), mask.end(), 1) == 0) mask.clear();
  return mask;
}

}  // namespace congeal
