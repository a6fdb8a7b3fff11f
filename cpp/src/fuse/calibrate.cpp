#include "fuse/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/median.hpp"

namespace congeal {
namespace {

using Eigen::ArrayXd, Eigen::ArrayXXd, Eigen::Index;

constexpr int kSide = 4, kTile = kSide * kSide, kMostTiles = 2048, kFewestTiles = 16;
// Noise is measured on this share of the tiles, where the scene is flattest.
constexpr double kFlatShare = 0.4;
// Differences of fewer standard errors than this are put down to chance.
// Those of a line are too small by half, as neighbouring tiles overlap and large misses are
// dropped.
constexpr double kSignificant = 4, kSignificantLine = 7;
// The scene's own detail is never quite the same in two frames, so this share counts as noise.
constexpr double kDetailAsNoise = 0.04;
// A log variance that is this near the typical one is taken as equal to it, at next to no loss.
constexpr double kLeastLogRatio = 0.25;

// Tiles that every layer has whole, spread over the stack at half its size, where resampling has
// left the noise as it was. Each layer is a column.
struct Tiles {
  ArrayXXd means;
  // The pixels of the flattest tiles, less their means.
  Eigen::MatrixXd detail;

  Tiles(const Stack& stack, Job& job) {
    const Halved half(stack, 1, job);
    const Index down = half.shape[1] / kSide, across = half.shape[2] / kSide;
    const Index all = half.shape[0] * down * across, layers = Index(half.layers.size());
    const auto tile_at = [&](Index k, Index layer) {
      const Index i = k * all / std::min<Index>(all, kMostTiles);
      const Index row = i / across / down * half.shape[1] + i / across % down * kSide;
      const float* first = half.layers[layer].pixels + row * half.shape[2] + i % across * kSide;
      return Eigen::Map<const Eigen::Array44f, 0, Eigen::OuterStride<>>(
          first, Eigen::OuterStride<>(half.shape[2]));
    };
    means.resize(std::min<Index>(all, kMostTiles), layers);
    ArrayXXd logs(means.rows(), layers);  // Of the energy of the detail.
    std::vector<Index> whole, varied;
    for (Index k = 0; k < means.rows(); ++k) {
      for (Index layer = 0; layer < layers; ++layer) {
        const Eigen::Array44f tile = tile_at(k, layer);
        means(k, layer) = tile.mean(),
                 logs(k, layer) = std::log((tile - tile.mean()).square().sum());
      }
      if (!logs.row(k).hasNaN()) whole.push_back(k);
      if (logs.row(k).allFinite()) varied.push_back(k);
    }
    means = ArrayXXd(means(whole, Eigen::all));
    // A tile is as busy as the layer that is most above its usual there.
    for (auto column : logs.colwise()) {
      const ArrayXd finite = column(varied);
      column -= median({finite.begin(), finite.end()});
    }
    std::vector<std::pair<double, Index>> busy;
    for (const Index k : varied) busy.emplace_back(logs.row(k).mean() + logs.row(k).maxCoeff(), k);
    std::sort(busy.begin(), busy.end());
    const auto flat =
        std::max(Index(kFlatShare * busy.size()), std::min<Index>(busy.size(), kFewestTiles));
    detail.resize(flat * kTile, layers);
    for (Index layer = 0; layer < layers; ++layer) {
      for (Index k = 0; k < flat; ++k) {
        const Eigen::Array44d tile = tile_at(busy[k].second, layer).cast<double>();
        detail.col(layer).segment<kTile>(k * kTile) = (tile - tile.mean()).reshaped();
      }
    }
  }
};

// The line y = offset + scale x, through points whose errors in y have `ratio` times the variance
// of those in x: Deming's regression, with Tukey's weights. Each of the two is 0 or 1 unless the
// data say otherwise.
Tone fit_line(const ArrayXd& x, const ArrayXd& y, double ratio) {
  ArrayXd weight = ArrayXd::Ones(x.size());
  Tone line;
  for (int round = 1;; ++round) {
    const double count = weight.sum(), mean_x = (weight * x).sum() / count;
    const double mean_y = (weight * y).sum() / count;
    const double xx = (weight * (x - mean_x).square()).sum(),
                 yy = (weight * (y - mean_y).square()).sum();
    const double xy = (weight * (x - mean_x) * (y - mean_y)).sum(), lead = yy - ratio * xx;
    line.scale = (lead + std::sqrt(lead * lead + 4 * ratio * xy * xy)) / (2 * xy);
    const auto residuals = y - mean_y - line.scale * (x - mean_x);
    // Noise is often greatest where leverage is, so the error is taken point by point.
    const double error =
        std::sqrt((weight * residuals * (x - mean_x)).square().sum()) / xy * line.scale;
    const bool related = xy > kSignificant * std::sqrt(xx * yy / count);
    if (!(related && std::abs(line.scale - 1) > kSignificantLine * error)) line.scale = 1;
    line.offset = mean_y - line.scale * mean_x;
    const ArrayXd misses = (y - line.offset - line.scale * x).abs();
    if (round == 4) {
      const double spread = std::sqrt((weight * misses).square().sum()) / count;
      if (std::abs(line.offset) < kSignificantLine * spread && line.scale == 1) line.offset = 0;
      return line;
    }
    const double width = 4 * quantile({misses.begin(), misses.end()}, 0.75);
    if (width > 0) weight = (1 - (misses / width).square()).max(0.0).square();
  }
}

// The gain of `y` over `x`, or 1.
Tone fit_ratio(const ArrayXd& x, const ArrayXd& y) {
  const ArrayXd contrast = (x + y > 0).select((y - x) / (y + x), 0);
  const double mean = contrast.mean(),
               error = std::sqrt((contrast - mean).square().sum()) / x.size();
  return {0, std::abs(mean) > kSignificantLine * error && std::abs(mean) < 1
                 ? (1 + mean) / (1 - mean)
                 : 1};
}

// For each layer, the line from the set's mean values to its own.
std::vector<Tone> fit_tones(const Tiles& tiles, bool speckled, Job& job) {
  const Index count = tiles.means.cols();
  std::vector<Tone> tones(count);
  const ArrayXd power = tiles.detail.colwise().squaredNorm().array() + 1e-300;
  Index base;  // A typical layer, by its brightness.
  const ArrayXd levels = tiles.means.colwise().mean();
  (levels - median({levels.begin(), levels.end()})).abs().minCoeff(&base);
  job.parallel_for(count, 50.0 * tiles.means.rows(), [&](Index i) {
    if (i == base) return;
    tones[i] = speckled
                   ? fit_ratio(tiles.means.col(base), tiles.means.col(i))
                   : fit_line(tiles.means.col(base), tiles.means.col(i), power[i] / power[base]);
  });
  Tone sum{0, 0};
  for (const Tone& tone : tones) sum = {sum.offset + tone.offset, sum.scale + tone.scale};
  for (Tone& tone : tones) {
    tone.scale *= count / sum.scale;
    tone.offset -= tone.scale * sum.offset / count;
  }
  return tones;
}

// The layers that repeat no earlier one. Two that are merely cleaner than the rest also differ
// little, but unlike repeats they have no share in their difference from the mean.
std::vector<Index> originals(const Eigen::MatrixXd& detail) {
  const Eigen::VectorXd mean = detail.rowwise().mean();
  std::vector<Index> kept;
  for (Index i = 0; i < detail.cols(); ++i) {
    const Eigen::VectorXd own = detail.col(i), apart = own - mean;
    const double near =
        (own.dot(apart) > apart.squaredNorm() / 2 ? 0.15 : 1e-6) * apart.squaredNorm();
    const auto repeats = [&](Index j) {
      double distance = 0;
      for (Index at = 0; at < own.size() && distance < near; at += kTile) {
        distance += (own - detail.col(j)).segment<kTile>(at).squaredNorm();
      }
      return distance < near;
    };
    if (std::none_of(kept.begin(), kept.end(), repeats)) kept.push_back(i);
  }
  return kept;
}

// With a mean of 1. A layer's noise is the power of its detail, less what all layers share.
ArrayXd noise_weights(const Eigen::MatrixXd& detail) {
  const auto count = double(detail.cols());
  const ArrayXd power = detail.colwise().squaredNorm();
  // The shared power, from the products of pairs, each weighted to keep its error small.
  const ArrayXd trust = power.inverse();
  const double shared = std::max(0.0, ((detail * trust.matrix()).squaredNorm() - trust.sum()) /
                                          (trust.sum() * trust.sum() - trust.square().sum()));
  ArrayXd variance = (power - shared).max(0.0) + kDetailAsNoise * shared;
  if (!(variance > 0).all()) return ArrayXd::Ones(detail.cols());

  // The error of each estimate, from how the layer's part of the power varies between tiles.
  const Index tiles = detail.rows() / kTile;
  ArrayXXd parts = detail.reshaped(kTile, tiles * detail.cols())
                       .colwise()
                       .squaredNorm()
                       .reshaped(tiles, detail.cols());
  parts.rowwise() /= power.transpose();
  parts.colwise() -= ArrayXd(parts.rowwise().mean());
  const ArrayXd error = parts.matrix().colwise().norm();
  // Less power than the others share is blur, which earns no weight.
  variance = (power * (1 + 2 * error) < 0.9 * shared).select(variance.maxCoeff(), variance);
  const auto centred = [](const ArrayXd& logs) -> ArrayXd {
    const double upper = median({logs.begin(), logs.end()});
    return logs -
           (logs.size() % 2
                ? upper
                : (upper + quantile({logs.begin(), logs.end()}, 0.5 - 0.5 / logs.size())) / 2);
  };
  ArrayXd logs = centred(variance.log());
  const ArrayXd doubt =
      (kSignificant * error / centred(power.log())).abs().max(kLeastLogRatio / logs.abs());
  logs *= (doubt < 1).select(1 - doubt.pow(8), 0);
  return (-logs).exp() * count / (-logs).exp().sum();
}

}  // namespace

std::vector<double> calibrate(Stack& stack, bool speckled, Job& job) {
  Tiles tiles(stack, job);
  const auto count = Index(stack.layers.size());
  const std::vector<Tone> tones = tiles.means.rows() < kFewestTiles
                                      ? std::vector<Tone>(count)
                                      : fit_tones(tiles, speckled, job);
  job.parallel_for(count, double(stack.size()), [&](Index i) {
    if (tones[i].offset == 0 && tones[i].scale == 1) return;
    auto pixels = Eigen::ArrayXf::Map(stack.layers[i].pixels, stack.size());
    pixels = (pixels - float(tones[i].offset)) / float(tones[i].scale);
    tiles.detail.col(i) /= tones[i].scale;
  });

  const std::vector<Index> kept = originals(tiles.detail);
  const ArrayXd weights = noise_weights(tiles.detail(Eigen::all, kept));
  std::vector<double> gains;
  for (std::size_t k = 0; k < kept.size(); ++k) {
    stack.layers[k] = stack.layers[kept[k]];
    stack.layers[k].weight = float(weights[k]);
    gains.push_back(tones[kept[k]].scale);
  }
  stack.layers.resize(kept.size());
  return gains;
}

}  // namespace congeal
