// The log of the light is a r^2 + b r^4, with r = 1 at a corner. Exposure adds a constant to an
// overlap's log ratios, so only how they vary within each overlap is evidence.
#include "blend/vignetting.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"

namespace congeal::blending {
namespace {

using Eigen::ArrayXd, Eigen::Index, Eigen::Vector2d;

// In fewer overlaps, a change of the light could pass for vignetting.
constexpr std::size_t kFewestOverlaps = 3;
// Readings are thinned to about this many in all, but to no fewer than this in an overlap.
constexpr std::size_t kMostReadings = 4000, kFewestReadings = 24;
// It must leave no more than this share of the typical reading's miss.
constexpr double kMostLeft = 0.8;
// The light at a corner: a smaller loss cannot be seen, and a greater is no lens's doing.
constexpr double kBrightest = 0.98, kDarkest = 0.15;
// No ratio is known more closely.
constexpr double kLeastMiss = 1e-4;
constexpr int kRounds = 5;

// r^2 and r^4 at one of the canvas's cells.
Vector2d powers(const Layer& layer, int row, int col) {
  constexpr double kFarthest = 1.1;  // The rim of a layer lies outside its image.
  const double square =
      std::fmin(map_point(layer.centred_from_cell, Point(0, row, col)).squaredNorm(), kFarthest);
  return {square, square * square};
}

Vector2d difference(const std::vector<Layer>& layers, const Cells& cells, const Overlap& overlap,
                    const Reading& reading) {
  const int row = reading.cell / cells.cols, col = reading.cell % cells.cols;
  return powers(layers[overlap.a], row, col) - powers(layers[overlap.b], row, col);
}

// For each overlap, a row for each of some readings: the differences of r^2 and of r^4, and the log
// ratio.
using Tables = std::vector<Eigen::MatrixX3d>;

Tables tabulate(const std::vector<Layer>& layers, const Cells& cells,
                const std::vector<Overlaps>& channels) {
  std::size_t count = 0;
  for (const Overlaps& overlaps : channels) count += overlaps.size();
  Tables tables;
  for (const Overlaps& overlaps : channels) {
    for (const Overlap& overlap : overlaps) {
      const std::size_t all = overlap.readings.size();
      Eigen::MatrixX3d table(std::min(all, std::max(kMostReadings / count, kFewestReadings)), 3);
      for (Index k = 0; k < table.rows(); ++k) {
        // Steps of the golden ratio fall in with no width of the overlap.
        const Reading& one = overlap.readings[std::size_t(std::fmod(k * 0.618034, 1) * all)];
        table.row(k) << difference(layers, cells, overlap, one).transpose(), one.log_ratio;
      }
      tables.push_back(std::move(table));
    }
  }
  return tables;
}

// How far each reading lies from its overlap's median, once this vignetting is out.
std::vector<double> misses(const Tables& tables, const Vector2d& terms) {
  std::vector<double> all;
  for (const auto& table : tables) {
    const ArrayXd left = table.col(2) - table.leftCols<2>() * terms;
    const double usual = median({left.begin(), left.end()});
    for (const double one : left) all.push_back(std::abs(one - usual));
  }
  return all;
}

// One round of least squares, with Cauchy's weights.
Vector2d fit(const Tables& tables, const std::vector<double>& missed) {
  const double width = 2 * median(missed) + kLeastMiss;
  Eigen::Matrix3d sums = Eigen::Matrix3d::Zero();
  const double* next = missed.data();
  for (const auto& table : tables) {
    const Eigen::VectorXd weight = 1 / (1 + (ArrayXd::Map(next, table.rows()) / width).square());
    const Eigen::RowVector3d mean = weight.transpose().lazyProduct(table) / weight.sum();
    for (Index k = 0; k < table.rows(); ++k)
      sums += weight[k] * (table.row(k) - mean).transpose() * (table.row(k) - mean);
    next += table.rows();
  }
  sums(1, 1) *= 1 + 1e-4;  // If r^4 cannot be told from r^2, it is left out.
  return sums.topLeftCorner<2, 2>().inverse() * sums.topRightCorner<2, 1>();
}

void lift(Layer& layer, const Vector2d& terms) {
  const Vector2d usual(1 / 3.0, 7 / 45.0);  // The means of r^2 and r^4 over a square.
  for (int y = 0; y < layer.box.shape[1]; ++y) {
    for (int x = 0; x < layer.box.shape[2]; ++x) {
      const Vector2d own = powers(layer, layer.box.corner[1] + y, layer.box.corner[2] + x);
      layer.lift.push_back(std::exp(float(terms.dot(usual - own))));
    }
  }
  for (int c = 0; c < layer.lifted_channels; ++c) {
    std::transform(layer.lift.begin(), layer.lift.end(), layer.means.channel(c),
                   layer.means.channel(c), std::multiplies<>());
  }
}

}  // namespace

double remove_vignetting(std::vector<Layer>& layers, const Cells& cells,
                         std::vector<Overlaps>& overlaps) {
  const auto enough = [](const Overlaps& some) { return some.size() >= kFewestOverlaps; };
  if (std::none_of(overlaps.begin(), overlaps.end(), enough)) return 1;
  const Tables tables = tabulate(layers, cells, overlaps);
  Vector2d terms = Vector2d::Zero();
  std::vector<double> missed = misses(tables, terms);
  const double before = median(missed);
  for (int round = 0; round < kRounds; ++round) {
    terms = fit(tables, missed);
    if (!terms.allFinite()) return 1;
    missed = misses(tables, terms);
  }
  const double corner = std::exp(terms.sum());
  if (!(median(missed) < kMostLeft * before && corner < kBrightest && corner > kDarkest)) return 1;

  for (Layer& layer : layers) layer.lifted_channels = int(overlaps.size()), lift(layer, terms);
  for (Overlaps& channel : overlaps) {
    for (Overlap& overlap : channel) {
      for (Reading& one : overlap.readings)
        one.log_ratio -= float(terms.dot(difference(layers, cells, overlap, one)));
    }
  }
  return corner;
}

}  // namespace congeal::blending
