#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "congeal/mosaic.hpp"
#include "core/require.hpp"
#include "mosaic/adjust.hpp"
#include "mosaic/assembly.hpp"
#include "mosaic/canvas.hpp"
#include "mosaic/verdict.hpp"

namespace congeal {
namespace {

using namespace mosaics;

// Most photographs match at a quarter of a megapixel. Those that do not get a closer look.
constexpr KeypointOptions kGlance{700, 1 << 18}, kCloserLook{2000, 1 << 20};
// Spots are first sought where a tile's short side has up to this many pixels.
constexpr int kSpotSide = 192;
// A search that joined something is made again, since fewer groups then compete for the matches.
constexpr int kMostRounds = 3;

void check(const std::vector<ImageView>& images, const MosaicOptions& options) {
  const int count = int(images.size());
  require(count >= 2, "a mosaic needs at least 2 images, not ", count);
  for (int i = 0; i < count; ++i) {
    check_view(images[i], "image " + std::to_string(i));
    require(images[i].grid.dims() == 2, "image ", i, " is a volume; a mosaic is of 2-D images");
  }
  const int reference = options.reference.value_or(0);
  require(reference >= 0 && reference < count, "reference must be the index of an image, from 0 to ",
          count - 1, ", not ", reference);
  require(options.positions.empty() || options.positions.size() == images.size(),
          "positions must have a (row, col) for each of the ", count, " images, not ",
          options.positions.size());
  for (const auto& [row, col] : options.positions)
    require(std::isfinite(row) && std::isfinite(col), "positions must be finite");
}

// The pairs whose positions let them overlap.
Pairs neighbours(const Sheets& sheets, const std::vector<Point>& positions) {
  std::vector<Bounds> boxes;
  Bounds all;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Point room = Point::Constant(leeway(sheets[i], sheets[i]) / 2);
    boxes.emplace_back(positions[i] - room, positions[i] + sheets[i].extent() + room);
    all.extend(boxes.back());
  }
  if (!positions.empty()) check_canvas(all, "check that positions are in pixels");
  return meeting(boxes);
}

void join_by_spots(const Sheets& sheets, Assembly& assembly, Job& job) {
  std::vector<int> sides;
  for (const Sheet& sheet : sheets) sides.push_back(sheet.short_side());
  std::sort(sides.begin(), sides.end());
  int first = 0;
  while (sides[sides.size() / 2] >> first > kSpotSide) ++first;
  // Finer for narrow overlaps, and coarser for noise.
  for (const int level : {first, first - 1, first + 1}) {
    if (level < 0 || assembly.complete()) continue;
    const Spots spots(sheets, level, job);
    for (int round = 0; round < kMostRounds && !assembly.complete(); ++round) {
      if (!assembly.join_tiles(spots.propose(assembly.groups(), job))) break;
    }
  }
}

void join_near(const Sheets& sheets, const std::vector<Point>& positions, const Pairs& pairs,
               Assembly& assembly, Job& job) {
  // Tiles that meet only at a corner are searched if those that share a side leave them apart.
  for (const bool corners : {false, true}) {
    Pairs chosen;
    for (const auto& [a, b] : pairs) {
      const Bounds shared = overlap(sheets[a], sheets[b], translation(positions[a] - positions[b]));
      const int side = std::min(sheets[a].short_side(), sheets[b].short_side());
      const bool small = shared.isEmpty() || shared.sizes().maxCoeff() < side / 2;
      if (small == corners && assembly.groups()[a] != assembly.groups()[b]) chosen.push_back({a, b});
    }
    assembly.join_tiles(propose_near(sheets, positions, chosen, job));
  }
}

// Moves each group, and each image that has no link, as the positions of its neighbours suggest.
void carry_along(const Sheets& sheets, const std::vector<Point>& positions, const Pairs& pairs,
                 const std::vector<int>& groups, std::vector<Matrix>& poses, Job& job) {
  // Each group first lies where its own positions have it, on average, and then moves as one.
  const int count = int(sheets.size());
  std::vector<int> leaders(count), firsts(count, -1), sizes(count);
  std::vector<Point> offsets(count, Point::Zero());
  const auto offset = [&](int i) -> Point {
    return map_point(poses[i], sheets[i].centre()) - sheets[i].centre() - positions[i];
  };
  const std::vector<Matrix> own = poses;
  for (int i = 0; i < count; ++i) {
    if (groups[i] >= 0 && firsts[groups[i]] < 0) firsts[groups[i]] = i;
    leaders[i] = groups[i] < 0 ? i : firsts[groups[i]];
    poses[i] = own[leaders[i]].inverse() * own[i];
    offsets[leaders[i]] += (offset(i) - offsets[leaders[i]]) / ++sizes[leaders[i]];
  }
  Links springs;
  const auto connect = [&](int a, int b, double stiffness) {
    if (leaders[a] == leaders[b]) return;
    const Tie tie{offset(a), offset(b), stiffness * Eigen::Matrix2d::Identity()};
    springs.push_back({leaders[a], leaders[b], Matrix::Identity(), {tie}});
  };
  // So soft that no miss is taken for an outlier. The softer ones reach tiles with no neighbour.
  for (const auto& [a, b] : pairs) connect(a, b, 1e-2);
  for (int i = 1; i < count; ++i) connect(i - 1, i, 1e-6);
  std::vector<Matrix> moves;
  for (const Point& mean : offsets) moves.push_back(translation(-mean));
  adjust(sheets, springs, 0, Model::translation, moves, job);
  for (int i = 0; i < count; ++i) poses[i] = moves[leaders[i]] * poses[i];
}

}  // namespace

MosaicLayout lay_out(const std::vector<ImageView>& images, const MosaicOptions& options) {
  check(images, options);
  const int count = int(images.size());
  Job job(options.execution);
  Sheets sheets(count);
  job.parallel_for(count, double(images[0].grid.size()),
                   [&](std::ptrdiff_t i) { sheets[i] = Sheet(images[i]); });
  std::vector<Point> positions;
  for (const auto& [row, col] : options.positions) positions.emplace_back(0, row, col);
  const Pairs near = neighbours(sheets, positions);
  job.reach(0.1);

  Assembly assembly(sheets, positions, options.model, job);
  const auto join_by_keypoints = [&](const KeypointOptions& effort) {
    if (options.model == Model::translation || assembly.complete()) return false;
    return assembly.join_views(propose_by_keypoints(
        sheets, assembly.groups(), positions.empty() ? nullptr : &near, options.model, effort, job));
  };
  if (positions.empty()) {
    join_by_keypoints(kGlance);
    job.reach(0.3);
    join_by_spots(sheets, assembly, job);
  } else {
    join_near(sheets, positions, near, assembly, job);
  }
  job.reach(0.6);
  for (int round = 0; round < kMostRounds && join_by_keypoints(kCloserLook);) ++round;
  job.reach(0.8);
  assembly.settle();

  MosaicLayout layout;
  layout.groups = number_groups(count, assembly.links(), options.reference);
  judge(assembly.links(), !positions.empty(), layout);
  std::vector<Matrix> poses = assembly.poses();
  if (!positions.empty()) carry_along(sheets, positions, near, layout.groups, poses, job);
  std::vector<int> candidates;
  for (int i = 0; i < count; ++i) {
    if (layout.status[i] == Status::ok) candidates.push_back(i);
  }
  if (candidates.empty()) {
    const auto first = std::max_element(layout.placed.begin(), layout.placed.end());
    candidates.push_back(int(first - layout.placed.begin()));
  }
  layout.reference =
      options.reference ? *options.reference : choose_reference(sheets, poses, candidates);
  draw_canvas(sheets, poses, layout);
  job.reach(1);
  return layout;
}

}  // namespace congeal
