#include "joint/study.hpp"

#include "core/median.hpp"
#include "geometry/poses.hpp"
#include "image/filter.hpp"
#include "solve/orient.hpp"

namespace congeal {
namespace {

// So many items are enough to choose a leader among, or to draw a mask from.
constexpr std::size_t kFew = 5;

std::vector<std::size_t> a_few(const std::vector<std::size_t>& all) {
  std::vector<std::size_t> few(std::min(all.size(), kFew));
  for (std::size_t k = 0; k < few.size(); ++k) few[k] = all[k * all.size() / few.size()];
  return few;
}

bool share_grid(const std::vector<ImageView>& items) {
  return std::all_of(items.begin(), items.end(), [&first = items[0].grid](const ImageView& item) {
    return item.grid.shape == first.shape &&
           to_matrix(item.grid.world_from_index).isApprox(to_matrix(first.world_from_index), 1e-5);
  });
}

/// Each item's pose from the frame of one leader's sketch, and which of them match it.
struct Oriented {
  std::vector<Matrix> poses;
  std::vector<std::size_t> members;
};

Oriented orient(const std::vector<Sketch>& sketches, const std::vector<std::size_t>& usable,
                Model model, int dims, Job& job) {
  // A score that leaves no doubt; and the share of the usual one that a member has.
  constexpr double kSure = 0.65, kMemberShare = 0.6, kLed = 0.4;
  std::vector<Orienter::Found> best(sketches.size(), {Matrix::Identity(), 0});
  double usual = 0;
  // The first scan may be the one that does not belong.
  for (const std::size_t leader : a_few(usable)) {
    const Orienter orienter(sketches[leader], model, dims);
    std::vector<Orienter::Found> found = best;
    std::vector<double> scores(sketches.size(), NAN);
    job.parallel_for(std::ptrdiff_t(usable.size()), 1e6, [&](std::ptrdiff_t k) {
      const std::size_t i = usable[k];
      found[i] =
          i == leader ? Orienter::Found{Matrix::Identity(), 1} : orienter.find(sketches[i], false);
      if (found[i].score < kSure) found[i] = orienter.find(sketches[i], true);
      if (i != leader) scores[i] = found[i].score;
    });
    if (median(scores) > usual) usual = median(scores), best = found;
    if (usual > kLed) break;
  }
  Oriented oriented;
  for (std::size_t i = 0; i < best.size(); ++i) {
    const bool member = best[i].score > kMemberShare * usual;
    oriented.poses.push_back(best[i].pose);
    if (member) oriented.members.push_back(i);
  }
  if (oriented.members.empty()) oriented.members = usable;
  return oriented;
}

/// A grid along the world's axes, in the order that a typical item's lie in memory, with the median
/// voxel size, that holds every member's body. `placed` takes each sketch's frame to the world.
Grid grid_around(const std::vector<ImageView>& items, const std::vector<Sketch>& sketches,
                 const std::vector<Matrix>& placed, const std::vector<std::size_t>& members) {
  constexpr double kMargin = 0.12;  // Of a body's radius: room for faint edges, and for the fit.
  const int dims = items[0].grid.dims();
  Eigen::AlignedBox3d box;
  std::vector<double> sizes[3], radii;
  Matrix axes = Matrix::Identity();
  for (const std::size_t i : members) {
    const Image& image = sketches[i].image;
    const Matrix map = placed[i] * image.lattice.frame_from_index;
    const Shape& shape = image.lattice.shape;
    Image smooth = blur(image, 1);  // Specks of noise are no body.
    for (int row = 0; row < shape[0] * shape[1]; ++row) {
      const float* const first = smooth.channel(0) + std::ptrdiff_t{row} * shape[2];
      int low = 0, high = shape[2] - 1;
      while (low <= high && !(first[low] > sketches[i].threshold)) ++low;
      while (low < high && !(first[high] > sketches[i].threshold)) --high;
      if (low > high) continue;
      for (const int col : {low, high})
        box.extend(map_point(map, Point(row / shape[1], row % shape[1], col)));
    }
    radii.push_back(sketches[i].radius);

    Eigen::Matrix3d steps = to_matrix(items[i].grid.world_from_index).topLeftCorner<3, 3>();
    const Point spacing = steps.colwise().norm();
    steps.colwise().normalize();
    if (i == members[0]) axes.topLeftCorner<3, 3>().setZero();
    for (int k = 0, world, index; k < 3; ++k) {
      steps.cwiseAbs().maxCoeff(&world, &index);
      if (i == members[0]) axes(world, index) = std::copysign(1, steps(world, index));
      sizes[world].push_back(spacing[index]);
      steps.row(world).setZero(), steps.col(index).setZero();
    }
  }
  if (box.isEmpty()) return items[members[0]].grid;
  axes = scaling({median(sizes[0]), median(sizes[1]), median(sizes[2])}) * axes;
  const Point lengths = axes.topLeftCorner<3, 3>().inverse().cwiseAbs() *
                        (box.sizes().array() + 2 * kMargin * median(radii)).matrix();
  Grid grid;
  for (int a = 3 - dims; a < 3; ++a) grid.shape[a] = int(std::min(lengths[a] + 2, 1e9));
  grid.world_from_index = to_transform(
      translation(box.center()) * axes * translation((Point::Ones() - to_point(grid.shape)) / 2),
      dims);
  return grid;
}

}  // namespace

std::vector<std::uint8_t> body_mask(const std::vector<const Sketch*>& sketches,
                                    const std::vector<Matrix>& placed, const Grid& grid, Job& job) {
  constexpr double kBlur = 1.0, kCut = 0.3;
  const Lattice full{grid.shape, to_matrix(grid.world_from_index)};
  const Lattice coarse = full.reduce(sketches[0]->radius / 19);
  std::vector<Image> bodies(sketches.size());
  job.parallel_for(std::ptrdiff_t(sketches.size()), 1e6, [&](std::ptrdiff_t k) {
    const Image body = main_body(sketches[k]->image);
    bodies[k] = Image(coarse, 1, false);
    sample(body, 0, (placed[k] * body.lattice.frame_from_index).inverse() * coarse.frame_from_index,
           coarse.shape, 0, bodies[k].channel(0));
  });
  for (std::size_t k = 1; k < bodies.size(); ++k)
    std::transform(bodies[k].channel(0), bodies[k].channel(1), bodies[0].channel(0),
                   bodies[0].channel(0), std::plus<>());
  Buffer shares(full.size());
  sample(blur(bodies[0], kBlur), 0, coarse.frame_from_index.inverse() * full.frame_from_index,
         full.shape, 0, shares.data());
  std::vector<std::uint8_t> mask(full.size());
  std::transform(shares.data(), shares.data() + full.size(), mask.begin(),
                 [least = float(kCut * bodies.size())](float share) { return share > least; });
  if (std::find(mask.begin(), mask.end(), 1) == mask.end()) mask.clear();
  return mask;
}

Study::Study(const std::vector<ImageView>& items, const CongealOptions& options, Job& job)
    : grid(items[options.reference.value_or(0)].grid) {
  const int dims = grid.dims();
  std::vector<Sketch> sketches(items.size());
  job.parallel_for(std::ptrdiff_t(items.size()), double(grid.size()), [&](std::ptrdiff_t i) {
    sketches[i] = {items[i], options.item_masks.empty() ? ImageView{} : options.item_masks[i]};
  });
  std::vector<std::size_t> usable;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!sketches[i].is_blank()) usable.push_back(i);
  }
  if (usable.empty()) return;
  const auto [poses, members] = orient(sketches, usable, options.model, dims, job);

  // The template has the reference's pose in the world, or the members' mean pose.
  PoseSum sum;
  Point centre = Point::Zero();
  for (const std::size_t i :
       options.reference ? std::vector{std::size_t(*options.reference)} : members)
    sum.add(poses[i], dims);
  const Matrix gauge = sum.centring(Family(Model::rigid, dims));
  for (const std::size_t i : members) centre += sketches[i].centre / members.size();
  if (options.reference) centre = sketches[*options.reference].centre;
  std::vector<Matrix> placed;
  for (const Matrix& pose : poses) placed.push_back(translation(centre) * (pose * gauge).inverse());

  if (!options.reference && !options.mask && !options.shape && !share_grid(items))
    grid = grid_around(items, sketches, placed, members);
  const Matrix index_from_world = to_matrix(grid.world_from_index).inverse();
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Matrix own = translation(-sketches[i].centre) * to_matrix(items[i].grid.world_from_index);
    centred.push_back(to_transform(index_from_world * translation(centre) * own, dims));
    starts.push_back(to_transform(index_from_world * placed[i] * own, dims));
  }
  constexpr int kNoMask = 0;
  if (options.mask || options.model <= Model::rigid || kNoMask) return;
  std::vector<const Sketch*> few;
  std::vector<Matrix> places;
  for (const std::size_t i : a_few(members))
    few.push_back(&sketches[i]), places.push_back(placed[i]);
  mask = body_mask(few, places, grid, job);
}

}  // namespace congeal
