#include "image/features.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"

namespace congeal {

Image mean_channel(Image colour) {
  if (colour.channels == 1) return colour;
  Image grey(colour.lattice, 1, colour.has_missing);
  Eigen::VectorXf::Map(grey.channel(0), grey.size()).noalias() =
      Eigen::MatrixXf::Map(colour.channel(0), grey.size(), colour.channels) *
      Eigen::VectorXf::Constant(colour.channels, 1.0f / colour.channels);
  return grey;
}

Image local_contrast(const Image& image, const Point& stretch) {
  constexpr double kFine = 0.7, kCoarse = 3;  // The band that is kept, as blurs in pixels.
  // Flat regions are not amplified past this share of the image's mean power.
  constexpr double kPowerFloor = 0.2;
  const auto& kernel = kernels::get();
  const std::ptrdiff_t size = image.lattice.size();

  Image band = blur(image, kFine * stretch), squares = blur(image, kCoarse * stretch);
  std::vector<double> floors;
  for (int c = 0; c < image.channels; ++c) {
    floors.push_back(kPowerFloor * kernel.band_pass(band.channel(c), squares.channel(c), size));
  }
  squares.has_missing = image.has_missing;
  const Image power = blur(squares, kCoarse * stretch);
  for (int c = 0; c < image.channels; ++c) {
    kernel.normalise(band.channel(c), power.channel(c), float(floors[c] + 1e-10), size);
  }
  band.has_missing = image.has_missing;
  return band;
}

Image soft_bins(const Image& image) {
  Image bins(image.lattice, image.channels * kBins, image.has_missing);
  for (int c = 0; c < bins.channels; ++c) {
    const float centre = float(c % kBins);
    std::transform(image.channel(c / kBins), image.channel(c / kBins + 1), bins.channel(c),
                   [centre](float value) {
                     const float position = std::clamp(value, 0.f, 1.f) * (kBins - 1);
                     return std::max(1 - std::abs(position - centre), 0.f);  // Keeps a NaN.
                   });
  }
  return bins;
}

double greyness(const Image& image) {
  constexpr std::ptrdiff_t kEnough = 1 << 13;
  const std::ptrdiff_t step = image.size() / kEnough | 1;
  double count = 0, sum = 0, spread = 0;
  for (std::ptrdiff_t i = 0; i < image.size(); i += step) {
    const float v = image.pixels[i];
    if (!std::isnan(v)) count += 1, sum += v, spread += v * (1 - v);
  }
  return spread > 0 ? spread / (sum * (1 - sum / count)) : 0;
}

}  // namespace congeal
