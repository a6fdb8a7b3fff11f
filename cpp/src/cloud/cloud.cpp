#include "cloud/cloud.hpp"

#include <numeric>

namespace congeal::points {
namespace {

// More points than these cost time and leave the pose as it was.
constexpr double kEnough[] = {1000, 10000};  // In 2-D and 3-D.
// A level with fewer points than these is the last.
constexpr int kCoarsest[] = {60, 400};

/// The points but for strays, which are far from others and on no surface. A few in a hundred would
/// fill more of the coarse voxels than the surfaces do.
Coordinates without_strays(const Surface& surface) {
  constexpr double kSparse = 1.4, kStray = 0.15;  // Times the least reach; a roughness.
  std::vector<int> kept;
  for (int i = 0; i < surface.size(); ++i) {
    if (surface.reach[i] < kSparse * kLeastReach * surface.voxel || surface.roughness[i] < kStray)
      kept.push_back(i);
  }
  if (int(kept.size()) < surface.size() / 4) {  // Then there are no surfaces.
    kept.resize(surface.size());
    std::iota(kept.begin(), kept.end(), 0);
  }
  return surface.points().select(kept);
}

}  // namespace

Thinning thinning_for(const Survey& survey, int dims) { return thinning_for(survey, survey, dims); }

Thinning thinning_for(const Survey& a, const Survey& b, int dims) {
  const double enough = kEnough[dims - 2];
  return {std::max({std::min(a.voxel_for(enough), b.voxel_for(enough)), a.spacing(), b.spacing()}),
          std::max(a.rows(), b.rows()) > kEnough[1]};
}

Cloud::Cloud(const Scan& scan, const Thinning& thinning, Job& job) {
  index(scan, thinning, job), fit_planes(0, job);
  coarsen(job), fit_planes(1, job);
}

std::pair<Cloud, Cloud> Cloud::pair(const Scan& a, const Thinning& for_a, const Scan& b,
                                    const Thinning& for_b, Job& job) {
  constexpr std::ptrdiff_t kHuge = 2'000'000;  // Such a set has use for every thread by itself.
  std::pair<Cloud, Cloud> clouds{Cloud(), Cloud()};
  const auto on_both = [&](const auto& step) {
    if (std::max(a.view.count, b.view.count) > kHuge)
      return step(clouds.first, job), step(clouds.second, job);
    job.parallel_for(2, 20.0 * double(std::min(a.view.count, b.view.count)),
                     [&](std::ptrdiff_t which) {
                       Job own(kOneThread);
                       step(which == 0 ? clouds.first : clouds.second, own);
                     });
  };
  on_both([&](Cloud& cloud, Job& own) {
    &cloud == &clouds.first ? cloud.index(a, for_a, own) : cloud.index(b, for_b, own);
  });
  clouds.first.fit_planes(0, job), clouds.second.fit_planes(0, job);
  on_both([](Cloud& cloud, Job& own) { cloud.coarsen(own), cloud.fit_planes(1, own); });
  return clouds;
}

void Cloud::index(const Scan& scan, const Thinning& thinning, Job& job) {
  constexpr double kDuplicate = 1e-3;  // Of the spacing.
  dims = scan.view.dims, placement = {scan.middle, thinning.voxel / thinning.side},
  merged = thinning.merge;
  const Thinned finest = thin(scan.view, placement, merged ? thinning.side : kDuplicate, job);
  require(finest.points.size() > 0, "voxel_size ", thinning.voxel, " is far too small for ",
          scan.name);
  levels.emplace_back(finest, thinning.side);
  samples = Coordinates(levels[0].size());
  for (int i = 0; i < samples.size(); ++i) {
    samples.set(i, placement.to_working(row_of(scan.view, levels[0].rows[i])).cast<float>());
  }
}

void Cloud::coarsen(Job& job) {
  const Coordinates finest = without_strays(levels[0]);
  while (levels.back().size() >= kCoarsest[dims - 2]) {
    const double voxel = 2 * levels.back().voxel;
    levels.emplace_back(
        thin(view_of(levels.size() == 1 ? finest : levels.back().points(), dims), {}, voxel, job),
        voxel);
  }
}

void Cloud::fit_planes(std::size_t first_level, Job& job) {
  for (std::size_t level = first_level; level < levels.size(); ++level)
    levels[level].fit_planes(dims, kLeastReach * levels[level].voxel, job);
}

double Cloud::roughness() const {
  double least = 1;
  for (const Surface& level : levels) least = std::min(least, level.usual_roughness);
  return least;
}

}  // namespace congeal::points
