#include <algorithm>
#include <cmath>
#include <memory>

#include "anchors/candidates.hpp"
#include "anchors/layout.hpp"
#include "anchors/region.hpp"
#include "anchors/window.hpp"
#include "core/require.hpp"

namespace congeal {
namespace {

// More items than this hardly sharpen a window, and each is held in memory.
constexpr std::size_t kMostCongealed = 32;
// This many places are congealed for each anchor that is wanted, and some more.
constexpr std::size_t kTriedPerAnchor = 2, kTriedAnyway = 10;
// How far a window may move in an aligned item, as a share of its width.
constexpr double kReach = 0.45;

void check(const std::vector<ImageView>& aligned, const AnchorOptions& options) {
  require(aligned.size() >= 2, "anchors need at least two items, and got ", aligned.size());
  const Grid& grid = aligned[0].grid;
  for (std::size_t i = 0; i < aligned.size(); ++i) {
    check_view(aligned[i], "item " + std::to_string(i));
    require(aligned[i].channels == 1, "item ", i, " must have one channel");
    require(aligned[i].grid.shape == grid.shape && aligned[i].grid.dims() == grid.dims(), "item ",
            i, " is not on the grid of item 0; align the items with congeal first");
  }
  require(options.count >= 1, "count must be at least 1, not ", options.count);
  require(!options.window || (*options.window > 0 && std::isfinite(*options.window)),
          "window must be a positive width");
  if (options.mask) check_window(*options.mask, grid.shape, "mask");
}

using Windows = std::vector<std::unique_ptr<Window>>;

// The congealed windows of the given points, or else of the best candidates.
Windows make_windows(const std::vector<Image>& contrasts, const Layout& layout,
                     const AnchorOptions& options, Job& job) {
  const int dims = layout.region.dims();
  const std::size_t count = options.count;
  const bool given = !options.points.empty();
  std::vector<Point> centres;
  for (const Position& point : options.points) {
    const Matrix region_from_world = to_matrix(layout.region.world_from_index).inverse();
    centres.push_back(map_point(region_from_world, from_position(point, dims)));
  }
  const std::size_t batch = given ? centres.size() : kTriedPerAnchor * count + kTriedAnyway;
  if (!given) centres = candidates(contrasts, layout.allowed, layout.side, 2 * batch, job);
  job.reach(0.4);

  // With few items more candidates fail, and a second batch makes up the count.
  Windows windows;
  for (std::size_t first = 0; first < centres.size() && (first == 0 || windows.size() < count);
       first += batch) {
    Windows tried(std::min(batch, centres.size() - first));
    job.parallel_for(tried.size(), Window::kCost * contrasts.size(), [&](std::size_t k) {
      auto window = std::make_unique<Window>(centres[first + k], layout.side, dims, kReach);
      if (window->congeal(contrasts) || given) tried[k] = std::move(window);
    });
    for (auto& window : tried) {
      if (window) windows.push_back(std::move(window));
    }
  }
  if (given) return windows;
  std::stable_sort(windows.begin(), windows.end(),
                   [](const auto& a, const auto& b) { return a->score() > b->score(); });
  windows.resize(std::min(windows.size(), count));
  return windows;
}

}  // namespace

AnchorResult find_anchors(const std::vector<ImageView>& aligned, const AnchorOptions& options) {
  check(aligned, options);
  Job job(options.execution);
  const Layout layout = lay_out(aligned, options);
  const int dims = layout.region.dims();
  const auto pixels = double(aligned[0].grid.size());
  const auto contrast = [&](std::size_t i) {
    return contrast_on(layout.region, aligned[i], layout.region_from_index);
  };

  const std::size_t step = (aligned.size() - 1) / kMostCongealed + 1;
  std::vector<Image> contrasts((aligned.size() - 1) / step + 1);
  job.parallel_for(contrasts.size(), pixels,
                   [&](std::size_t i) { contrasts[i] = contrast(i * step); });
  job.reach(0.25);
  const Windows windows = make_windows(contrasts, layout, options, job);
  job.reach(0.85);

  const Matrix world_from_region = to_matrix(layout.region.world_from_index);
  const auto position = [&](const Point& point) {
    return to_position(map_point(world_from_region, point), dims);
  };
  AnchorResult result;
  result.sightings.resize(aligned.size());
  job.parallel_for(aligned.size(), Window::kCost * windows.size(), [&](std::size_t i) {
    const Image own = i % step == 0 ? std::move(contrasts[i / step]) : contrast(i);
    for (const auto& window : windows) {
      const Window::Match match = window->find(own);
      result.sightings[i].push_back(
          {position(match.found ? match.point : window->centre()), match.score, match.found});
    }
  });

  Anchors& anchors = result.anchors;
  for (const auto& window : windows) {
    anchors.anchors.push_back({position(window->centre()), window->score(), window->pack()});
  }
  anchors.grid = layout.region;
  anchors.side = layout.side;
  anchors.mean_grid.shape = layout.mean.lattice.shape;
  anchors.mean_grid.world_from_index =
      to_transform(world_from_region * layout.mean.lattice.frame_from_index, dims);
  anchors.mean.assign(layout.mean.channel(0), layout.mean.channel(1));
  anchors.scanner = options.scanner;
  job.reach(1);
  return result;
}

}  // namespace congeal
