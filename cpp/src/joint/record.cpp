// From a run of congealing to its funnel.
#include "joint/funnel.hpp"

#include <algorithm>
#include <cmath>

#include "joint/inputs.hpp"

namespace congeal {
namespace {

constexpr double kSketchSide[] = {128, 70};  // At most, in 2-D and in 3-D.
constexpr std::size_t kSketchedItems = 8;

Funnel::Map to_map(const Matrix& matrix) {
  Funnel::Map map;
  std::copy_n(matrix.data(), map.size(), map.begin());
  return map;
}

// The mean of some members' first channel, on the template's grid made small.
void sketch(const Shard& shard, const Frame& frame, Funnel& funnel) {
  const Grid& grid = frame.grid();
  const int level = frame.level_within(kSketchSide[grid.dims() - 2]);
  const Lattice lattice = frame.lattice(level);
  Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(lattice.size()), one = sum;
  std::size_t count = 0;
  for (const Item& item : shard.items) {
    if (!item.member || ++count > kSketchedItems) continue;
    const Image image = item.pyramid.read(level);
    const Matrix seen = item.pose * shard.limits.anchor.inverse() * lattice.frame_from_index;
    sample(image, 0, image.lattice.frame_from_index.inverse() * seen, lattice.shape, 0, one.data());
    sum += (one == one).select(one, 0);
  }
  funnel.sketch.assign(sum.begin(), sum.end());
  funnel.sketch_grid.shape = lattice.shape;
  funnel.sketch_grid.world_from_index =
      grid.world_from_index * frame.transform(lattice.frame_from_index, Matrix::Identity());
}

}  // namespace

Funnel::Step record_step(const Stage& stage) {
  const Table& table = stage.table;
  const Samples& samples = table.samples;
  Funnel::Step step;
  step.level = samples.level();
  step.model = table.family.model();
  step.features = stage.recipe.features;
  step.shape = samples.lattice().shape, step.box = samples.box_shape();
  step.frame_from_index = to_map(samples.lattice().frame_from_index);
  const Matrix index_from_frame = samples.lattice().frame_from_index.inverse();
  for (const Lattice& box : samples.boxes()) {
    if (samples.whole()) break;
    const Point corner = map_point(index_from_frame * box.frame_from_index, Point::Zero());
    step.corners.push_back(
        {int(std::lround(corner[0])), int(std::lround(corner[1])), int(std::lround(corner[2]))});
  }
  step.mean.assign(table.mean.data(), table.mean.data() + table.start(table.channels));
  step.weight.assign(table.weight.data(), table.weight.data() + table.start(table.channels));
  step.prior.assign(table.prior.begin(), table.prior.end());
  step.tail = table.loss.tail, step.tolerance = stage.tolerance;
  step.gauge = to_map(stage.shard.gauge());
  return step;
}

void complete_funnel(const Shard& shard, const Frame& frame, const CongealOptions& options,
                     Funnel& funnel) {
  funnel.grid = frame.grid();
  funnel.channels = shard.input_channels();
  funnel.two_level = shard.two_level(), funnel.scanner = options.scanner;
  funnel.bounds = {options.max_shift, options.max_rotation, options.max_scale};
  funnel.locked = locked_on(frame.grid(), options);
  for (const Tone& tone : shard.common_tones())
    funnel.tones.insert(funnel.tones.end(), {tone.offset, tone.scale});
  const Matrix last = shard.gauge() * shard.limits.anchor.inverse();
  for (Funnel::Step& step : funnel.steps)
    step.gauge = to_map(Matrix(step.gauge.data()).inverse() * last);
  if (options.scanner) sketch(shard, frame, funnel);
}

}  // namespace congeal
