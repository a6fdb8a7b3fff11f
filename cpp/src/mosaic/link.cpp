#include "mosaic/link.hpp"

#include <algorithm>
#include <cmath>

#include "mosaic/adjust.hpp"
#include "mosaic/cell.hpp"

namespace congeal::mosaics {
namespace {

// In a level's pixels. With its rim, the largest cell fills three blocks of the kernels' lanes.
constexpr int kCellSide = 46, kNarrowest = 6, kNarrowestCoarse = 13;
constexpr double kTolerance = 0.15, kCoarseTolerance = 0.6;
// More cells add time and no precision that matters.
constexpr double kMostCells = 40, kMostCoarseCells = 20;
constexpr int kCoarsestLevel = 3, kMostSteps = 4;
// No two views of a scene differ in area by more than this, anywhere in their overlap.
constexpr double kMostStretch = 64;

// Boxes that cover part of a level or, if it is large, are spread evenly over it.
std::vector<Box> cells_in(const Bounds& region, const Lattice& level) {
  const double pixel = level.spacing()[1];
  const Eigen::Array3i first = (region.min() / pixel).array().ceil().max(0.0).cast<int>() + 1;
  const Eigen::Array3i last =
      (region.max() / pixel).array().min(to_point(level.shape).array() - 1).cast<int>() - 1;
  const Eigen::Array3i inner = (last - first - 1).max(1);
  Eigen::Array3i counts = (inner + kCellSide - 1) / kCellSide;
  const Eigen::Array3i sides = inner / counts;
  while (counts[1] * counts[2] > (pixel > 1 ? kMostCoarseCells : kMostCells))
    --counts[counts[1] > counts[2] ? 1 : 2];
  const auto start = [&](int a, int k) {
    return first[a] + int(std::int64_t{inner[a] - sides[a]} * k / std::max(counts[a] - 1, 1));
  };
  std::vector<Box> boxes;
  if (last[1] - first[1] < 2 || last[2] - first[2] < 2) return boxes;
  for (int row = 0; row < counts[1]; ++row) {
    for (int col = 0; col < counts[2]; ++col)
      boxes.push_back({{0, start(1, row), start(2, col)}, {1, sides[1] + 2, sides[2] + 2}});
  }
  return boxes;
}

void look(std::vector<Cell>& cells, double unit, Link& link) {
  using Directions = Eigen::Array<double, Cell::kDirections, 1>;
  Directions signed_squares = Directions::Zero(), squares = Directions::Constant(1e-9);
  double pixels = 0, common = 0, energy = 0;
  link.ties.clear();
  for (Cell& cell : cells) {
    const Cell::View view = cell.look(link.target_from_source);
    if (view.pixels == 0) continue;
    if (view.tie.information.trace() > 0) link.ties.push_back(view.tie);
    pixels += view.pixels, common += view.common, energy += view.energy;
    signed_squares += view.evidence * view.evidence.abs(), squares += view.evidence.square() + 1;
  }
  // Each cell counts by its own evidence, so that blank ones do not drown the others.
  const Directions evidence = signed_squares / squares.sqrt();
  link.evidence = evidence.minCoeff(), link.best_evidence = evidence.maxCoeff();
  link.score = pixels > 0 ? common / energy : 0;
  link.misfit = pixels > 0 ? unit * unit * (energy - common) / pixels : 0;
}

bool is_wild(const Matrix& pose, const Bounds& region) {
  const double area = stretch(pose, region.center());
  return region.isEmpty() || !(area < kMostStretch && area > 1 / kMostStretch);
}

}  // namespace

Eigen::Matrix2d Link::information() const {
  Eigen::Matrix2d sum = Eigen::Matrix2d::Zero();
  for (const Tie& tie : ties) sum += tie.information;
  return sum;
}

double uncertainty(const Eigen::Matrix2d& information) {
  const double least = information.trace() / 2 -
                       std::hypot((information(0, 0) - information(1, 1)) / 2, information(0, 1));
  return least > 0 ? 1 / std::sqrt(least) : HUGE_VAL;
}

Link measure(const Sheets& sheets, const Link& guess, Model model, double least_score) {
  const Sheet &source = sheets[guess.source], &target = sheets[guess.target];
  Link link{guess.source, guess.target, guess.target_from_source}, best = link;
  Bounds region = overlap(source, target, link.target_from_source);
  if (is_wild(link.target_from_source, region)) return best;

  // The image with the smaller pixels is read so many levels higher.
  const auto zoom =
      int(std::lround(std::log2(stretch(link.target_from_source, region.center())) / 2));
  const auto level_of = [](const Sheet& sheet, int level, int more) {
    return std::min(level + std::max(more, 0), sheet.top_level());
  };
  const double width = region.sizes().tail<2>().minCoeff() / (1 << level_of(source, 0, -zoom));
  if (width < kNarrowest) return best;
  int level = std::min({kCoarsestLevel, source.top_level(), target.top_level()});
  while (level > 0 && width / (1 << level) < kNarrowestCoarse) --level;

  // Noise and blur can hide on a fine level what a coarse one shows, so the best of each is kept.
  Link strongest = link;
  for (; level >= 0; --level) {
    const int source_level = level_of(source, level, -zoom);
    std::vector<Cell> cells;
    for (const Box& box : cells_in(region, source.lattice(source_level))) {
      cells.emplace_back(source, source_level, box, target, level_of(target, level, zoom),
                         link.target_from_source);
    }
    const double tolerance = level > 0 ? kCoarseTolerance * (1 << level) : kTolerance;
    for (int steps = 0; steps < kMostSteps; ++steps) {
      look(cells, source.range(), link);
      if (link.ties.empty() || fit_link(sheets, link, model) < tolerance) break;
    }
    if (best.ties.empty() && link.score < least_score) return best;
    region = overlap(source, target, link.target_from_source);
    if (is_wild(link.target_from_source, region)) return {guess.source, guess.target};
    if (best.ties.empty() || uncertainty(link.information()) <= uncertainty(best.information()))
      best = link;
    strongest.evidence = std::max(strongest.evidence, link.evidence);
    strongest.best_evidence = std::max(strongest.best_evidence, link.best_evidence);
  }
  best.evidence = strongest.evidence, best.best_evidence = strongest.best_evidence;
  best.score = link.score, best.misfit = link.misfit;
  return best;
}

}  // namespace congeal::mosaics
