#include <algorithm>
#include <cmath>
#include <string>

#include "congeal/mosaic.hpp"
#include "core/median.hpp"
#include "core/require.hpp"
#include "mosaic/assembly.hpp"
#include "mosaic/canvas.hpp"
#include "mosaic/carry.hpp"
#include "mosaic/verdict.hpp"

namespace congeal {
namespace {

using namespace mosaics;

// Most photographs match at a quarter of a megapixel. Those that do not get a closer look.
constexpr KeypointOptions kGlance{500, 1 << 18}, kCloserLook{2000, 1 << 20};
// Spots are first sought where a tile's short side has up to this many pixels.
constexpr int kSpotSide = 192;
// A search at one size is repeated while it joins something, up to this often.
constexpr int kMostRounds = 2;
// So many images are worth trying as tiles first, which takes a third of the time of keypoints.
constexpr std::size_t kManyImages = 8, kProbes = 3;

void check(const std::vector<ImageView>& images, const MosaicOptions& options) {
  const int count = int(images.size());
  require(count >= 2, "a mosaic needs at least 2 images, not ", count);
  for (int i = 0; i < count; ++i) {
    check_view(images[i], "image " + std::to_string(i));
    require(images[i].grid.dims() == 2, "image ", i, " is a volume; a mosaic is of 2-D images");
  }
  const int reference = options.reference.value_or(0);
  require(reference >= 0 && reference < count,
          "reference must be the index of an image, from 0 to ", count - 1, ", not ", reference);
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

// Joins the images as tiles if the few strongest proposals, and then all, give mostly plain shifts.
void try_as_tiles(const Proposals& proposals, Assembly& assembly) {
  const auto gives_shifts = [&](std::size_t most) {
    assembly.start_over();
    assembly.join_tiles(proposals, most);
    const Links& links = assembly.links();
    const auto shifts = std::count_if(links.begin(), links.end(), [](const Link& link) {
      return link.target_from_source.topLeftCorner<3, 3>().isIdentity();
    });
    return 2 * std::size_t(shifts) > links.size();
  };
  if (!gives_shifts(kProbes) || !gives_shifts(proposals.size())) assembly.start_over();
}

void join_anywhere(const Sheets& sheets, Model model, Assembly& assembly, Job& job) {
  std::vector<double> sides;
  for (const Sheet& sheet : sheets) sides.push_back(sheet.short_side());
  const int level = std::max(int(std::ceil(std::log2(median(sides) / kSpotSide))), 0);
  const Spots usual(sheets, assembly.exposed(), level, job);
  const auto by_keypoints = [&](const KeypointOptions& effort) {
    if (model == Model::translation) return;
    assembly.join_views(usual.with_rivals(
        propose_by_keypoints(sheets, assembly.groups(), nullptr, model, effort, job)));
  };
  const auto by_spots = [&](const Spots& spots) {
    return assembly.join_tiles(spots.propose(assembly.groups(), job));
  };

  if (model != Model::translation && sheets.size() >= kManyImages)
    try_as_tiles(usual.propose(assembly.groups(), job), assembly);
  if (!assembly.complete()) by_keypoints(kGlance);
  job.reach(0.3);
  if (!assembly.complete()) by_spots(usual);
  job.reach(0.5);
  // Again, since fewer spots now compete; finer for narrow overlaps; and coarser for noise. The
  // finest is slow, so it is not spent on the few blank tiles that many mosaics have.
  for (const int other : {level, level - 1, level + 1, level - 2}) {
    if (other < 0 || (other == level - 2 && 2 * assembly.largest() > sheets.size())) continue;
    for (int round = 0; round < kMostRounds && !assembly.complete(); ++round) {
      if (!by_spots(Spots(sheets, assembly.exposed(), other, job))) break;
    }
  }
  job.reach(0.7);
  if (!assembly.complete()) by_keypoints(kCloserLook);
}

void join_near(const Sheets& sheets, const std::vector<Point>& positions, const Pairs& pairs,
               Model model, Assembly& assembly, Job& job) {
  // Tiles that meet only at a corner are searched if those that share a side leave them apart.
  for (const bool corners : {false, true}) {
    Pairs chosen;
    for (const auto& [a, b] : pairs) {
      const Bounds shared = overlap(sheets[a], sheets[b], translation(positions[a] - positions[b]));
      const int side = std::min(sheets[a].short_side(), sheets[b].short_side());
      const bool small = shared.isEmpty() || shared.sizes().maxCoeff() < side / 2;
      if (small == corners && assembly.groups()[a] != assembly.groups()[b])
        chosen.push_back({a, b});
    }
    assembly.join_tiles(propose_near(sheets, positions, chosen, job));
    job.reach(0.7);
  }
  // Correlation does not survive a turn of more than a few degrees.
  if (model == Model::translation || assembly.complete()) return;
  assembly.join_views(
      propose_by_keypoints(sheets, assembly.groups(), &pairs, model, kCloserLook, job));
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
  if (positions.empty()) {
    join_anywhere(sheets, options.model, assembly, job);
  } else {
    join_near(sheets, positions, near, options.model, assembly, job);
  }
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
