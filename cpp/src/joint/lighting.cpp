#include "joint/lighting.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"

namespace congeal {
namespace {

constexpr std::size_t kItemsTried = 12;
// Noise is all but uncorrelated this many pixels apart; shading is not.
constexpr int kLag = 2;
constexpr double kMostCorrelation = 0.35;

// Resampling alone leaves a smooth residual of this share of the power of the differences at that
// lag.
constexpr double kResampling = 0.01;

// The correlation, kLag samples apart, of what is left of `a` once it is regressed on `b`.
double residual_correlation(const float* a, const float* b, const float* mask, int size) {
  Eigen::Matrix2d gram = Eigen::Matrix2d::Zero();
  Eigen::Vector2d moments = Eigen::Vector2d::Zero();
  for (int i = 0; i < size; ++i) {
    if (mask[i] == 0 || std::isnan(a[i] + b[i])) continue;
    const Eigen::Vector2d basis(b[i], 1);
    gram += basis * basis.transpose();
    moments += basis * a[i];
  }
  const Eigen::Vector2d line = gram.inverse() * moments;
  double products = 0, squares = 0, detail = 0;
  for (int i = kLag; i < size; ++i) {
    const double here = a[i] - line[0] * b[i] - line[1],
                 there = a[i - kLag] - line[0] * b[i - kLag] - line[1];
    if (mask[i] * mask[i - kLag] == 0 || std::isnan(here + there)) continue;
    products += here * there;
    squares += (here * here + there * there) / 2;
    detail += std::pow(a[i] - a[i - kLag], 2);
  }
  return products / (squares + kResampling * detail);
}

}  // namespace

bool evenly_lit(const Shard& shard, const Samples& samples, Job& job) {
  const std::vector<const Item*> members = shard.some_members(kItemsTried);
  const std::size_t tried = members.size();
  const int channels = members[0]->pyramid.channels(), size = samples.size();
  const Recipe grey(Features::intensity, Criterion::variance, false);
  std::vector<Buffer> values(tried);
  job.parallel_for(tried, 2.0 * channels * size, [&](std::size_t i) {
    const Item& item = *members[i];
    values[i] = Buffer(std::ptrdiff_t{channels} * size);
    item.extract(samples, grey).sample(samples, item.pose, values[i].data());
  });
  // Items half the set apart, since neighbours in a series are lit alike.
  std::vector<double> correlations;
  for (std::size_t i = 0; i < (tried + 1) / 2; ++i) {
    for (int at = 0; at < channels * size; at += size) {
      correlations.push_back(
          residual_correlation(&values[i][at], &values[i + tried / 2][at], samples.mask(), size));
    }
  }
  return quantile(correlations, 0.75) < kMostCorrelation;
}

}  // namespace congeal
