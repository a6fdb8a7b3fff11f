#include "joint/study.hpp"

#include "core/median.hpp"
#include "geometry/poses.hpp"
#include "image/filter.hpp"
#include "joint/inputs.hpp"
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

bool same_grid(const Grid& a, const Grid& b) {
  return a.shape == b.shape &&
         to_matrix(a.world_from_index).isApprox(to_matrix(b.world_from_index), 1e-5);
}

bool share_grid(const std::vector<ImageView>& items) {
  return std::all_of(items.begin(), items.end(),
                     [&](const ImageView& item) { return same_grid(item.grid, items[0].grid); });
}

struct Layout {
  /// For each item, from its sketch's frame to the template's world.
  std::vector<Matrix> places;
  /// The items that seem to belong.
  std::vector<std::size_t> members;
};

Point mean_centre(const std::vector<Sketch>& sketches, const std::vector<std::size_t>& members) {
  Point centre = Point::Zero();
  for (const std::size_t i : members) centre += sketches[i].centre / members.size();
  return centre;
}

Orienter::Found find(const Orienter& orienter, const Sketch& sketch) {
  constexpr double kSure = 0.65;  // With less, a wide search is made.
  const Orienter::Found near = orienter.find(sketch, false);
  return near.score < kSure ? orienter.find(sketch, true) : near;
}

// Bounds and locks are from the start, so a search would defeat them.
bool may_search(const CongealOptions& options) {
  return std::isinf(options.max_shift) && std::isinf(options.max_rotation) && !options.lock;
}

/// Turns the scans to match one of them. The template then has the reference's pose in the world,
/// or the members' mean pose.
Layout orient(const std::vector<Sketch>& sketches, const std::vector<std::size_t>& usable,
              const CongealOptions& options, int dims, Job& job) {
  constexpr double kLed = 0.4;          // With less as the usual score, another leader is tried.
  constexpr double kMemberShare = 0.6;  // Of the usual score.
  std::vector<Orienter::Found> best(sketches.size(), {Matrix::Identity(), 0});
  double usual = 0;
  // The first scan may be the one that does not belong.
  for (const std::size_t leader : a_few(usable)) {
    const Orienter orienter(sketches[leader], options.model, dims);
    std::vector<Orienter::Found> found = best;
    std::vector<double> scores(sketches.size(), NAN);
    job.parallel_for(std::ptrdiff_t(usable.size()), 1e6, [&](std::ptrdiff_t k) {
      const std::size_t i = usable[k];
      found[i] = i == leader ? Orienter::Found{Matrix::Identity(), 1} : find(orienter, sketches[i]);
      if (i != leader) scores[i] = found[i].score;
    });
    if (median(scores) > usual) usual = median(scores), best = found;
    if (usual > kLed) break;
  }

  Layout layout;
  std::copy_if(usable.begin(), usable.end(), std::back_inserter(layout.members),
               [&](std::size_t i) { return best[i].score >= kMemberShare * usual; });
  const std::vector<std::size_t> fixed =
      options.reference ? std::vector{std::size_t(*options.reference)} : layout.members;
  PoseSum sum;
  for (const std::size_t i : fixed) sum.add(best[i].pose, dims);
  const Matrix gauge = sum.centring(Family(Model::rigid, dims)),
               world = translation(mean_centre(sketches, fixed));
  for (const Orienter::Found& found : best)
    layout.places.push_back(world * (found.pose * gauge).inverse());
  return layout;
}

/// A grid along the world's axes, in the order that a typical item's lie in memory, with the median
/// voxel size, that holds every member's body.
Grid grid_around(const std::vector<ImageView>& items, const std::vector<Sketch>& sketches,
                 const Layout& layout) {
  const auto& [placed, members] = layout;
  constexpr double kMargin = 0.2;  // Of a body's radius: room for faint edges, and for the fit.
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

/// Where the members have their main body. If that was peeled out of a head, its rim is left out
/// too: there the skull and scalp, whose thickness varies, would pull against the brain.
std::vector<std::uint8_t> body_mask(const std::vector<Sketch>& sketches, const Layout& layout,
                                    const Grid& grid, Job& job) {
  const std::vector<std::size_t> few = a_few(layout.members);
  constexpr double kMost = 0.7, kHalf = 0.5;
  const Lattice full{grid.shape, to_matrix(grid.world_from_index)};
  const Lattice coarse = full.reduce(sketches[few[0]].radius / 19);
  std::vector<Image> bodies(few.size());
  std::vector<double> kept(few.size());
  job.parallel_for(std::ptrdiff_t(few.size()), 1e6, [&](std::ptrdiff_t k) {
    const Image body = main_body(sketches[few[k]].image);
    const Sketch& sketch = sketches[few[k]];
    const auto count = [](const Image& image, float least) {
      return double(
          std::count_if(image.channel(0), image.channel(1), [=](float v) { return v > least; }));
    };
    kept[k] = count(body, 0) / count(sketch.image, sketch.threshold);
    bodies[k] = Image(coarse, 1, false);
    sample(
        body, 0,
        (layout.places[few[k]] * body.lattice.frame_from_index).inverse() * coarse.frame_from_index,
        coarse.shape, 0, bodies[k].channel(0));
  });
  for (std::size_t k = 1; k < bodies.size(); ++k)
    std::transform(bodies[k].channel(0), bodies[k].channel(1), bodies[0].channel(0),
                   bodies[0].channel(0), std::plus<>());
  Buffer shares(full.size());
  sample(blur(bodies[0], 1), 0, coarse.frame_from_index.inverse() * full.frame_from_index,
         full.shape, 0, shares.data());
  const bool peeled = median(kept) < 0.8;
  std::vector<std::uint8_t> mask(full.size());
  std::transform(shares.data(), shares.data() + full.size(), mask.begin(),
                 [least = float((peeled ? kMost : kHalf) * bodies.size())](float share) {
                   return share > least;
                 });
  if (std::find(mask.begin(), mask.end(), 1) == mask.end()) mask.clear();
  return mask;
}

}  // namespace

Study::Study(const std::vector<ImageView>& items, const CongealOptions& options, Job& job)
    : grid(template_grid(items, options)), before(options.init), starts(options.init) {
  std::vector<Sketch> sketches(items.size());
  job.parallel_for(std::ptrdiff_t(items.size()), double(grid.size()), [&](std::ptrdiff_t i) {
    sketches[i] = {items[i], options.item_masks.empty() ? ImageView{} : options.item_masks[i]};
  });
  Layout layout;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!sketches[i].is_blank()) layout.members.push_back(i);
  }
  if (layout.members.empty()) return;
  const auto sketch_from_index = [&](std::size_t i) -> Matrix {
    return translation(-sketches[i].centre) * to_matrix(items[i].grid.world_from_index);
  };

  if (starts.empty()) {
    const bool shared = share_grid(items);
    const Point centre = options.reference ? sketches[*options.reference].centre
                                           : mean_centre(sketches, layout.members);
    for (const Sketch& sketch : sketches)
      layout.places.push_back(translation(shared ? sketch.centre : centre));
    const Layout unturned = layout;
    if (may_search(options)) layout = orient(sketches, layout.members, options, grid.dims(), job);
    if (!options.reference && !options.mask && !options.shape && !shared)
      grid = grid_around(items, sketches, layout);
    if (options.shape && !options.reference && !options.mask) {
      const Matrix world = to_matrix(grid.world_from_index);
      const Point middle = map_point(world, (to_point(grid.shape) - Point::Ones()) / 2);
      grid.world_from_index = to_transform(translation(centre - middle) * world, grid.dims());
    }
    const Matrix index_from_world = to_matrix(grid.world_from_index).inverse();
    for (std::size_t i = 0; i < items.size(); ++i) {
      const auto start = [&](const Layout& laid) {
        return to_transform(index_from_world * laid.places[i] * sketch_from_index(i), grid.dims());
      };
      before.push_back(shared && !options.shape ? Transform(grid.dims()) : start(unturned));
      starts.push_back(int(i) == options.reference ? Transform(grid.dims())
                       : sketches[i].is_blank()    ? before[i]
                                                   : start(layout));
    }
  } else {
    for (std::size_t i = 0; i < items.size(); ++i) {
      layout.places.push_back(to_matrix(grid.world_from_index) * to_matrix(starts[i]) *
                              checked_inverse(sketch_from_index(i), "affine"));
    }
  }
  // A rigid fit is of one head, all of which helps.
  if (!options.mask && options.model > Model::rigid) mask = body_mask(sketches, layout, grid, job);
}

Starts starts_against(const Funnel& funnel, const std::vector<ImageView>& items,
                      const CongealOptions& options, Job& job) {
  const Sketch mean(ImageView(funnel.sketch.data(), funnel.sketch_grid), {});
  if (mean.is_blank()) return {};
  const int dims = funnel.grid.dims();
  const Orienter orienter(mean, funnel.steps.back().model, dims);
  const Matrix index_from_sketch =
      to_matrix(funnel.grid.world_from_index).inverse() * translation(mean.centre);
  Starts starts{std::vector<Transform>(items.size()), std::vector<Transform>(items.size())};
  job.parallel_for(items.size(), 1e6, [&](std::size_t i) {
    const Sketch sketch(items[i], options.item_masks.empty() ? ImageView{} : options.item_masks[i]);
    const bool searched = may_search(options) && !sketch.is_blank();
    const Matrix pose = searched ? find(orienter, sketch).pose : Matrix::Identity();
    const Matrix centred = translation(-sketch.centre) * to_matrix(items[i].grid.world_from_index);
    const bool in_place = same_grid(items[i].grid, funnel.grid);
    starts.before[i] = in_place ? Transform(dims) : to_transform(index_from_sketch * centred, dims);
    starts.turned[i] = searched ? to_transform(index_from_sketch * pose.inverse() * centred, dims)
                                : starts.before[i];
  });
  return starts;
}

}  // namespace congeal
