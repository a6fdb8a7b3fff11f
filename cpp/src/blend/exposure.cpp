#include "blend/exposure.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"

namespace congeal::blending {
namespace {

using Eigen::VectorXd;

// No overlap gives a log gain more closely than this: shading and rounding are not noise.
constexpr double kLeastError = 1e-3;
// Exposures are equal unless some overlap differs by so many standard errors.
constexpr double kSignificant = 4;
// An image darker than this many times has failed, and a gain would only bring up its noise.
constexpr double kMostRatio = 8;

// What one overlap says: log gain a - log gain b.
struct Ratio {
  int a, b;
  double value, error;
};

double weighted_median(std::vector<Reading>& readings) {
  std::sort(readings.begin(), readings.end(),
            [](const Reading& p, const Reading& q) { return p.log_ratio < q.log_ratio; });
  double left = 0;
  for (const Reading& one : readings) left += one.weight / 2.0;
  auto middle = readings.begin();
  while ((left -= middle->weight) > 0) ++middle;
  return middle->log_ratio;
}

// A median ignores what has moved. Bright cells count for more, since their ratios are less noisy.
Ratio measure(int a, int b, std::vector<Reading> readings) {
  constexpr double kErrorOfMedian = 1.86;  // Per median deviation, for one normal sample.
  const double value = weighted_median(readings);
  for (Reading& one : readings) one.log_ratio = float(std::abs(one.log_ratio - value));
  const double error =
      kErrorOfMedian * weighted_median(readings) / std::sqrt(double(readings.size()));
  return {a, b, value, std::hypot(error, kLeastError)};
}

// If every tile is brighter on one side, each seems brighter than its neighbour, and the gains
// would grow without bound across the mosaic. So a slope that explains most of the ratios goes.
void remove_shading(std::vector<Ratio>& ratios, const std::vector<Layer>& layers) {
  constexpr std::size_t kFewestImages = 8;  // Fewer may well form a slope by chance.
  if (layers.size() < kFewestImages) return;
  const auto offset = [&](const Ratio& ratio) {
    const Box &a = layers[ratio.a].box, &b = layers[ratio.b].box;
    return Eigen::Vector2d(a.corner[1] - b.corner[1], a.corner[2] - b.corner[2]);
  };
  Eigen::Matrix2d moments = Eigen::Matrix2d::Identity();  // A single row has no second slope.
  Eigen::Vector2d products = Eigen::Vector2d::Zero();
  double squares = 0;
  for (const Ratio& ratio : ratios) {
    moments += offset(ratio) * offset(ratio).transpose();
    products += offset(ratio) * ratio.value, squares += ratio.value * ratio.value;
  }
  const Eigen::Vector2d slope = moments.inverse() * products;
  if (slope.dot(products) < squares / 2) return;
  for (Ratio& ratio : ratios) ratio.value -= slope.dot(offset(ratio));
}

// Weighted least squares by conjugate gradients. Every step sums to 0 over each connected set of
// images, so the mosaic grows neither darker nor brighter.
VectorXd solve(const std::vector<Ratio>& ratios, const std::vector<double>& weights, int count) {
  const auto spread = [&](const auto& value) {
    VectorXd sums = VectorXd::Zero(count);
    for (std::size_t k = 0; k < ratios.size(); ++k) {
      const double pull = weights[k] * value(ratios[k]);
      sums[ratios[k].a] += pull, sums[ratios[k].b] -= pull;
    }
    return sums;
  };
  VectorXd logs = VectorXd::Zero(count), residual = spread([](const Ratio& r) { return r.value; });
  VectorXd way = residual;
  double left = residual.squaredNorm();
  const double enough = 1e-14 * left;
  for (int turn = 0; turn < 4 * count && left > enough; ++turn) {
    const VectorXd change = spread([&](const Ratio& r) { return way[r.a] - way[r.b]; });
    const double step = left / way.dot(change), before = left;
    logs += step * way, residual -= step * change;
    left = residual.squaredNorm();
    way = residual + left / before * way;
  }
  return logs;
}

}  // namespace

void find_gains(std::vector<Layer>& layers, const Overlaps& overlaps, int channel) {
  std::vector<Ratio> ratios;
  for (const auto& [a, b, readings] : overlaps) {
    const Ratio ratio = measure(a, b, readings);
    if (std::abs(ratio.value) < std::log(kMostRatio)) ratios.push_back(ratio);
  }
  remove_shading(ratios, layers);
  const auto differs = [](const Ratio& r) { return std::abs(r.value) > kSignificant * r.error; };
  if (std::none_of(ratios.begin(), ratios.end(), differs)) return;

  // An overlap that the loops through it contradict loses its weight.
  constexpr int kRounds = 6;
  std::vector<double> weights(ratios.size()), misfits(ratios.size());
  VectorXd logs;
  for (int round = 0; round < kRounds; ++round) {
    const double usual = median(misfits);
    for (std::size_t k = 0; k < ratios.size(); ++k) {
      const double excess = std::max(misfits[k] - 2 * usual, 0.0);
      weights[k] = 1 / (ratios[k].error * ratios[k].error + usual * usual + excess * excess);
    }
    logs = solve(ratios, weights, int(layers.size()));
    for (std::size_t k = 0; k < ratios.size(); ++k) {
      misfits[k] = std::abs(logs[ratios[k].a] - logs[ratios[k].b] - ratios[k].value);
    }
  }
  for (std::size_t i = 0; i < layers.size(); ++i) layers[i].gains[channel] = std::exp(logs[i]);
}

}  // namespace congeal::blending
