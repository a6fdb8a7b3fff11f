#include "sensor/maps.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "image/filter.hpp"
#include "image/values.hpp"
#include "sensor/spikes.hpp"

namespace congeal {
namespace {

// A change of brightness by less than this share of the spread within a sheet may be the scene's
// own doing, and says little of the gain.
constexpr double kLeastChange = 0.3;
// Shading is what is left at about this many pixels a side.
constexpr int kShadingSide = 12;
// Each round adds this share of the mismatch, and this share of the last round's step.
constexpr double kStep = 0.6, kMomentum = 0.6;

Image zeros(const Lattice& lattice) {
  Image image(lattice, 1, false);
  values(image) = 0;
  return image;
}

// Fits a line, against the sheets' brightness, to the images that are added, pixel by pixel.
class Regression {
 public:
  explicit Regression(const std::vector<Image>& sheets)
      : sum_(zeros(sheets[0].lattice)), moment_(zeros(sum_.lattice)), count_(zeros(sum_.lattice)) {
    for (const Image& sheet : sheets) levels_.push_back(brightness(sheet));
    mean_ = Eigen::ArrayXf::Map(levels_.data(), levels_.size()).mean();
    const auto brightest = std::max_element(levels_.begin(), levels_.end()) - levels_.begin();
    std::vector<double> distances;  // Their median is not raised by hot pixels.
    const Image& sheet = sheets[brightest];
    for (std::ptrdiff_t p = 0; p < sheet.size(); p += sheet.size() / 256 | 1)
      distances.push_back(std::abs(sheet.pixels[p] - levels_[brightest]));
    ridge_ = std::fmax(std::pow(float(kLeastChange) * float(median(distances)), 2.f), 1e-20f);
  }

  void add(const Image& image, std::size_t sheet) {
    const float change = levels_[sheet] - mean_, *from = image.channel(0);
    float *sum = sum_.channel(0), *moment = moment_.channel(0), *count = count_.channel(0);
    for (std::ptrdiff_t p = 0, size = image.size(); p < size; ++p) {
      const bool known = from[p] == from[p];
      const float value = known ? from[p] : 0;
      sum[p] += value, moment[p] += change * value, count[p] += known ? 1.f : 0.f;
    }
    added_ += 1, changes_ += change * change;
  }

  /// Starts afresh for the next fit.
  Maps solve() {
    Maps maps{Image(sum_.lattice, 1, false), Image(sum_.lattice, 1, false)};
    values(count_) = values(count_).max(1.f).inverse();
    values(maps.gain) = values(moment_) * values(count_) / (changes_ / added_ + ridge_);
    values(maps.offset) = values(sum_) * values(count_) - mean_ * values(maps.gain);
    values(sum_) = values(moment_) = values(count_) = 0, added_ = changes_ = 0;
    return maps;
  }

 private:
  Image sum_, moment_, count_;
  std::vector<float> levels_;
  float mean_, ridge_, added_ = 0, changes_ = 0;
};

// Smoothed until only the shading is left, and brought back to its size.
void keep_shading(Image& image) {
  const Shape& shape = image.lattice.shape;
  const Image small = blur(
      reduce(image, image.lattice.spacing()[2] * std::min(shape[1], shape[2]) / kShadingSide / 2),
      1.5);
  sample_spline(spline_coefficients(small), 0,
                scaling((to_point(small.lattice.shape) - Point(0, 1, 1))
                            .cwiseQuotient(to_point(shape) - Point(0, 1, 1))),
                shape, image.channel(0));
}

}  // namespace

float brightness(const Image& sheet) {
  const auto pixels = values(sheet);
  if (!sheet.has_missing) return pixels.mean();
  return (pixels == pixels).select(pixels, 0).sum() /
         std::max(float((pixels == pixels).count()), 1.f);
}

Image Maps::clear(const Image& sheet) const {
  Image cleared(sheet.lattice, 1, sheet.has_missing);
  values(cleared) = values(sheet) - values(offset) - brightness(sheet) * values(gain);
  return cleared;
}

Maps hot_pixels(const std::vector<Image>& sheets) {
  Image least = zeros(sheets[0].lattice), mean = zeros(least.lattice);
  values(least) = values(sheets[0]);
  for (const Image& sheet : sheets) {
    values(least) = values(least).min(values(sheet));
    values(mean) += values(sheet) * (1.f / sheets.size());
  }
  Maps maps{zeros(mean.lattice), zeros(mean.lattice)};
  restore_spikes(common_spikes(lift_spikes(mean), lift_spikes(least)), 0, 1, maps.offset);
  return maps;
}

Maps plainly_fixed(const std::vector<Image>& sheets) {
  const Maps hot = hot_pixels(sheets);
  Regression line(sheets);
  for (std::size_t i = 0; i < sheets.size(); ++i) line.add(hot.clear(sheets[i]), i);
  Maps maps = line.solve();
  keep_shading(maps.offset), keep_shading(maps.gain);
  values(maps.offset) += values(hot.offset);
  return maps;
}

void reconcile(const std::vector<Image>& sheets, const std::vector<Link>& links, int rounds,
               Maps& maps) {
  const Lattice& lattice = sheets[0].lattice;
  Regression line(sheets);
  Maps last{zeros(lattice), zeros(lattice)};
  Image mismatch(lattice, 1, true);
  for (int round = 0; round < rounds; ++round) {
    for (const Link& link : links) {
      const Image pair[] = {maps.clear(sheets[link.from]), maps.clear(sheets[link.to])};
      for (const bool back : {false, true}) {
        const auto gain = float(back ? link.gain : 1 / link.gain);
        sample(pair[!back], 0, back ? link.motion.inverse() : link.motion, lattice.shape, NAN,
               mismatch.channel(0));
        const float level = brightness(pair[back]) - gain * brightness(pair[!back]);
        // The weight keeps the rounds stable however the two differ in contrast.
        values(mismatch) =
            (values(pair[back]) - gain * values(mismatch) - level) * (2 / (1 + gain * gain));
        line.add(mismatch, back ? link.to : link.from);
      }
    }
    const Maps step = line.solve();
    for (const auto map : {&Maps::offset, &Maps::gain}) {
      values(last.*map) = float(kStep) * values(step.*map) + float(kMomentum) * values(last.*map);
      values(maps.*map) += values(last.*map);
    }
  }
}

}  // namespace congeal
