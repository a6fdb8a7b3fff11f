#include "fuse/speckle.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"

namespace congeal {
namespace {

constexpr int kSamples = 1 << 12, kMostLayers = 8;
// Below this coefficient of variation, logs gain nothing over a map of the noise.
constexpr double kLeastContrast = 0.2;
// The spread grows as the signal to the power of 1 for speckle, and of 1/2 for photons.
constexpr double kLeastPower = 0.8;
// Means are floored at this share of the typical one.
constexpr float kFloor = 1e-4f;

double trigamma(double x) {
  return x < 5 ? 1 / (x * x) + trigamma(x + 1) : (1 + (0.5 + 1 / (6 * x)) / x) / x;
}

}  // namespace

bool is_speckled(const Stack& stack) {
  const auto count = std::min<std::size_t>(stack.layers.size(), kMostLayers);
  std::vector<std::pair<double, double>> samples;  // A pixel's mean and its relative spread.
  std::size_t zeros = 0;
  Eigen::ArrayXd pixel(count);
  for (std::ptrdiff_t p = 0, step = stack.size() / kSamples | 1; p < stack.size(); p += step) {
    for (std::size_t i = 0; i < count; ++i) pixel[i] = stack.layers[i].pixels[p];
    if ((pixel < 0).any()) return false;
    const double mean = pixel.mean();
    if (!(mean > 0)) continue;
    zeros += (pixel == 0).count();
    samples.emplace_back(mean, std::sqrt((pixel - mean).square().sum() / (count - 1)) / mean);
  }
  if (samples.size() < 100 || 20 * zeros > count * samples.size()) return false;
  // The darker half against the brighter, and against the very brightest, which may be stars.
  std::sort(samples.begin(), samples.end());
  const auto logs = [&](double from, double to) {
    const auto first = samples.begin() + int(from * samples.size()),
               last = samples.begin() + int(to * samples.size());
    Eigen::Array2d sums = Eigen::Array2d::Zero();
    std::for_each(first, last,
                  [&](auto& one) { sums += Eigen::Array2d(std::log(one.first), one.second); });
    sums /= double(last - first);
    return Eigen::Array2d(sums[0], std::log(sums[1]));
  };
  const Eigen::Array2d dark = logs(0, 0.5), bright = logs(0.5, 1), brightest = logs(0.99, 1);
  return std::exp(bright[1]) > kLeastContrast && brightest[1] > bright[1] - std::log(2) &&
         1 + (bright[1] - dark[1]) / (bright[0] - dark[0]) > kLeastPower;
}

LogScale::LogScale(Merged& merged) {
  auto mean = values(merged.mean);
  linear_ = mean;
  const Eigen::Index lit = (mean > 0).count();
  const Eigen::ArrayXf floored = mean.max(kFloor * mean.max(0.f).sum() / (lit + 1) + 1e-30f);
  mean = floored.log();
  double relative = 0;
  for (Image& image : merged.noise) {
    auto noise = values(image);
    noise = (noise / floored).max(-1.f).min(1.f);
    relative += noise.square().sum() / (lit + 1);
  }
  // For the mean of L looks, that variance is 1 / (L + 1), and that of its log is trigamma(L).
  const double looks = std::max(1 / relative - 1, 1.0);
  const auto factor = float(relative > 0 ? std::sqrt(trigamma(looks) * (looks + 1)) : 1);
  for (Image& image : merged.noise) values(image) *= factor;
}

void LogScale::restore(Merged& merged) const {
  auto image = values(merged.mean);
  Image around = blank(merged.shape());
  values(around) = 0;
  add_stretched(smooth_widely(merged.mean), kWideStep, around);
  image = (linear_ > 0).select(image.exp(), 0);
  // The shortfall goes as the variance, and so inversely with the weight. It is measured on sums,
  // in which no bright point may count for more than a few others.
  const auto weight = values(merged.weight);
  const auto level = values(around).exp().max(image / 3);
  const auto counts = linear_ > 0 && weight > 0;
  const double shortfall = counts.select((linear_ - image) / level, 0).cast<double>().sum() /
                           counts.select(image / level / weight, 0).cast<double>().sum();
  image = counts.select(image * (1 + float(shortfall) / weight), image);
}

}  // namespace congeal
