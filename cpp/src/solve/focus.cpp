#include "solve/focus.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace congeal {
namespace {

constexpr Shape kFlatTile{1, 24, 32}, kDeepTile{16, 16, 32};
// Fewer tiles than this would leave the fit at the mercy of one occluder or moving object.
constexpr double kFewestTiles = 16;
// Bounds the time and memory that one item takes, whatever its size.
constexpr double kMostSamples = 1 << 20;
// Tiles need margins and have rims, so a sample in a tile costs about this many in one box.
// Staggered tiles repay some of that, as they cancel more bias than a few bands do.
constexpr double kTileCost = 2.5, kStaggeredTileCost = 1.5;
// The share of the information that may be cut off each side, and the pixels then given back.
constexpr double kTrimmed = 0.002;
constexpr int kMargin = 4;
// Each band loses two rows to its rim.
constexpr int kBands = 6, kFewestBandRows = 40;

// Calls body(index in `lattice`, information) for each of the samples.
template <class Body>
void for_each_sample(const Samples& samples, const float* information, const Lattice& lattice,
                     Body body) {
  for (const Lattice& box : samples.boxes()) {
    const Matrix map = lattice.frame_from_index.inverse() * box.frame_from_index;
    std::vector<int> places[3];
    for (int a = 0; a < 3; ++a) {
      for (int i = 0; i < box.shape[a]; ++i) {
        places[a].push_back(
            std::clamp(int(map(a, a) * i + map(a, 3) + 0.5), 0, lattice.shape[a] - 1));
      }
    }
    for (const int z : places[0]) {
      for (const int y : places[1]) {
        for (const int x : places[2]) body(Shape{z, y, x}, *information++);
      }
    }
  }
}

// The box that holds nearly all the information, as of one cell on a dark ground.
Box informative_box(const Samples& coarser, const float* information, const Lattice& lattice) {
  std::vector<double> profiles[3];
  for (int a = 0; a < 3; ++a) profiles[a].resize(lattice.shape[a]);
  for_each_sample(coarser, information, lattice, [&](const Shape& index, float value) {
    for (int a = 0; a < 3; ++a) profiles[a][index[a]] += value;
  });
  Box box{{}, lattice.shape};
  for (int a = 0; a < 3; ++a) {
    const std::vector<double>& profile = profiles[a];
    const double allowed = kTrimmed * std::accumulate(profile.begin(), profile.end(), 0.0);
    if (!(allowed > 0)) continue;
    const auto spare = [allowed](auto from) {
      int count = 0;
      for (double cut = 0; (cut += from[count]) < allowed;) ++count;
      return std::max(count - kMargin, 0);
    };
    box.corner[a] = spare(profile.begin());
    box.shape[a] = std::max(box.shape[a] - box.corner[a] - spare(profile.rbegin()), 1);
  }
  return box;
}

// Picks about `count` tiles, each with a chance in proportion to its information, by stepping
// evenly through their running sum. That favours the informative ones, yet spreads them out.
std::vector<std::size_t> pick_tiles(const std::vector<double>& information, double count) {
  std::vector<double> sorted = information;
  std::sort(sorted.begin(), sorted.end());
  double rest = std::accumulate(sorted.begin(), sorted.end(), 0.0);
  for (; count > 1 && sorted.size() > 1 && sorted.back() * count > rest; count -= 1) {
    rest -= sorted.back();  // A tile that is certain to be picked.
    sorted.pop_back();
  }
  const double stride = std::max(rest / count, 1e-300);
  std::vector<std::size_t> picked;
  double running = 0.5;
  for (std::size_t tile = 0; tile < information.size(); ++tile) {
    running += std::min(information[tile] / stride, 1.0);
    if (running >= 1) running -= 1, picked.push_back(tile);
  }
  if (picked.empty()) picked.push_back(information.size() / 2);
  return picked;
}

}  // namespace

Samples focus(const Samples& coarser, const float* information, Budget needs, int level,
              const Image& wanted) {
  const double pixel = std::ldexp(coarser.pixel(), level - coarser.level());
  const Lattice& lattice = wanted.lattice;
  Shape tile = lattice.shape[0] > 1 ? kDeepTile : kFlatTile, tiles;
  for (int a = 0; a < 3; ++a) {
    tile[a] = std::min(tile[a], lattice.shape[a]);
    tiles[a] = (lattice.shape[a] + tile[a] - 1) / tile[a];
  }

  const Box box = informative_box(coarser, information, lattice);
  const double covered =
      coarser.size() * coarser.lattice().spacing().prod() / lattice.spacing().prod();
  const double budget = std::clamp(
      needs.share * covered, std::max(needs.fewest, kFewestTiles * volume(tile)), kMostSamples);
  const double cost = needs.banded ? kStaggeredTileCost : kTileCost;
  if (volume(box.shape) <= std::min(cost * budget, 2 * kMostSamples)) {
    const int bands = needs.banded && box.shape[1] >= kBands * kFewestBandRows ? kBands : 1;
    const int rows = box.shape[1] / bands;
    std::vector<Shape> corners(bands, box.corner);
    for (int k = 0; k < bands; ++k) corners[k][1] += k * rows;
    return {level, pixel, wanted, {box.shape[0], rows, box.shape[2]}, corners};
  }

  std::vector<double> held(volume(tiles));
  for_each_sample(coarser, information, lattice, [&](const Shape& index, float value) {
    held[(index[0] / tile[0] * tiles[1] + index[1] / tile[1]) * tiles[2] + index[2] / tile[2]] +=
        value;
  });
  // Where the coarser level had tiles too, the rest is taken to be like them.
  const auto seen = double(held.size() - std::count(held.begin(), held.end(), 0.0));
  const double unseen =
      coarser.boxes().size() > 1 ? std::accumulate(held.begin(), held.end(), 0.0) / seen / 2 : 0;
  for (double& value : held) value = std::max(value == 0 ? unseen : value, 0.0);
  std::vector<Shape> corners;
  for (std::size_t index : pick_tiles(held, budget / volume(tile))) {
    Shape& corner = corners.emplace_back();
    for (int a = 2; a >= 0; index /= tiles[a--]) {
      corner[a] = std::min(int(index % tiles[a]) * tile[a], lattice.shape[a] - tile[a]);
    }
  }
  return {level, pixel, wanted, tile, corners};
}

}  // namespace congeal
