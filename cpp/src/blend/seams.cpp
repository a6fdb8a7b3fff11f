// A watershed: each image spreads from the cells that are its alone, and takes the disputed cells
// first. So a thing that moved goes whole to one image, and the fronts meet where images agree.
#include "blend/seams.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/median.hpp"
#include "image/filter.hpp"
#include "image/values.hpp"

namespace congeal::blending {
namespace {

// Differences up to this multiple of the median are noise, and do not bend a seam.
constexpr float kNoise = 2;
// Nor do those far below the mean, where most cells agree exactly.
constexpr float kLeastOfMean = 0.25f;

// The two greatest depths in a cell, and whose is the first.
struct Deepest {
  float first = 0, second = 0;
  int layer = -1;
  bool whole = false;  // Whether any layer has all of its pixels.
};

struct Claim {
  int cell, layer;
};

// Hands out the most urgent claim, to within 4%. Unlike a heap, it takes constant time, and keeps
// to one part of the canvas for a while.
class Claims {
 public:
  void push(float urgency, Claim claim) {
    const float octaves =
        std::fmin(std::fmax(std::log2(urgency), float(-kOctaves)), float(kOctaves));
    const int level = int((octaves + kOctaves) * kPerOctave);
    levels_[level].push_back(claim);
    top_ = std::max(top_, level);
  }
  std::optional<Claim> pop() {
    while (top_ >= 0 && levels_[top_].empty()) --top_;
    if (top_ < 0) return std::nullopt;
    const Claim claim = levels_[top_].back();
    levels_[top_].pop_back();
    return claim;
  }

 private:
  static constexpr int kOctaves = 20, kPerOctave = 16;
  std::vector<Claim> levels_[2 * kOctaves * kPerOctave + 1];
  int top_ = -1;
};

// How far the layers differ around each cell: 1 if not at all, 2 if as much as noise.
Image dispute(const std::vector<Layer>& layers, const Cells& cells, const Seams& seams) {
  Image spread(cells.lattice(), 1, false);
  values(spread) = 0;
  for (int c = 0; c < layers[0].means.channels; ++c) {
    std::vector<float> low(cells.size(), INFINITY), high(cells.size(), -INFINITY);
    for (const Layer& layer : layers) {
      layer.for_each_cell(cells, [&](int own, int cell) {
        const float level = layer.level(c, own);  // As the second argument, NaN is passed over.
        low[cell] = std::min(low[cell], level), high[cell] = std::max(high[cell], level);
      });
    }
    for (int i = 0; i < cells.size(); ++i) spread.pixels[i] += std::max(high[i] - low[i], 0.0f);
  }
  spread = blur(spread, 1.0);

  std::vector<float> found;
  double sum = 0;
  for (int i = 0; i < cells.size(); ++i) {
    if (seams.shared[i]) found.push_back(spread.pixels[i]), sum += spread.pixels[i];
  }
  const double noise = sum > 0
                           ? std::max(kNoise * rough_quantile(found.data(), int(found.size()), 0.5),
                                      kLeastOfMean * sum / found.size())
                           : 1;
  for (int i = 0; i < cells.size(); ++i) spread.pixels[i] = float(1 + spread.pixels[i] / noise);
  return spread;
}

}  // namespace

Seams find_seams(const std::vector<Layer>& layers, const Cells& cells, Job& job) {
  Seams seams{std::vector<int>(cells.size(), -1), std::vector<bool>(cells.size())};
  std::vector<Deepest> deepest(cells.size());
  for (int s = 0; s < int(layers.size()); ++s) {
    layers[s].for_each_cell(cells, [&](int own, int cell) {
      const float depth = layers[s].depth[own];
      Deepest& best = deepest[cell];
      if (layers[s].is_whole(own)) seams.shared[cell] = best.whole, best.whole = true;
      seams.owner[cell] = best.layer < 0 ? s : -1;
      best.second = std::max(best.second, std::min(best.first, depth));
      if (depth > best.first) best.first = depth, best.layer = s;
    });
  }
  const Image disputed = dispute(layers, cells, seams);

  Claims claims;
  std::vector<int> claimant(cells.size(), -1);
  const auto take = [&](int cell, int s) {
    seams.owner[cell] = s;
    for (const int next : {cell - cells.cols, cell - 1, cell + 1, cell + cells.cols}) {
      if (seams.owner[next] >= 0 || claimant[next] == s) continue;
      const float depth = layers[s].depth[layers[s].own(cells, next)];
      if (depth == 0) continue;
      const Deepest& best = deepest[next];
      // Where nothing is in dispute, the fronts meet at equal depth. The cube lets a clear
      // difference outweigh that anywhere but at an image's very edge.
      const float lead = depth / (best.layer == s ? best.second : best.first);
      const float doubt = disputed.pixels[next];
      claims.push(lead * doubt * doubt * doubt, {next, claimant[next] = s});
    }
  };
  for (int s = 0; s < int(layers.size()); ++s) {
    // An image may be overlapped all over, so it also starts from its middle.
    int middle = -1;
    layers[s].for_each_cell(cells, [&](int own, int cell) {
      if (deepest[cell].second == 0) take(cell, s);
      if (layers[s].depth[own] == layers[s].greatest_depth && deepest[cell].layer == s)
        middle = cell;
    });
    if (middle >= 0) take(middle, s);
  }
  constexpr std::size_t kPollEvery = 1 << 16;
  for (std::size_t turn = 0; const auto claim = claims.pop(); ++turn) {
    if (seams.owner[claim->cell] < 0) take(claim->cell, claim->layer);
    if (turn % kPollEvery == 0) job.reach(0);
  }
  for (int cell = 0; cell < cells.size(); ++cell) {
    if (seams.owner[cell] < 0) seams.owner[cell] = deepest[cell].layer;
  }
  return seams;
}

}  // namespace congeal::blending
