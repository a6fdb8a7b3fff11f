#include "sensor/maps.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "sensor/spikes.hpp"

namespace congeal {
namespace {

// A change of brightness by less than this share of the spread within a sheet may be the scene's
// own doing, and says little of the gain.
constexpr float kLeastChange = 0.3f;
// As a blur in pixels. Broader stripes may be the scene's.
constexpr double kWidestStripe = 3;
// Each round adds this share of the mismatch, and this share of the last round's step.
constexpr float kStep = 0.6f, kMomentum = 0.6f;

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
    ridge_ = std::fmax(std::pow(kLeastChange * float(median(distances)), 2.f), 1e-20f);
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

}  // namespace

Image Maps::clear(const Image& sheet) const {
  Image cleared(sheet.lattice, 1, sheet.has_missing);
  values(cleared) = values(sheet) - values(offset) - brightness(sheet) * values(gain);
  return cleared;
}

Maps blemishes(const std::vector<Image>& sheets) {
  Image least = zeros(sheets[0].lattice), mean = zeros(least.lattice);
  values(least) = values(sheets[0]);
  for (const Image& sheet : sheets) {
    values(least) = values(least).min(values(sheet));
    values(mean) += values(sheet) * (1.f / sheets.size());
  }
  Maps maps{zeros(mean.lattice), zeros(mean.lattice)};
  restore_spikes(common_spikes(lift_spikes(mean), lift_spikes(least)), 0, 1, maps.offset);
  if (share_stripes(sheets.front(), sheets.back())) {
    Image fine = finer_than(mean, kWidestStripe);
    grid_of(maps.offset).colwise() += grid_of(fine).rowwise().mean();
  }
  return maps;
}

Maps shared_at_rest(const std::vector<Image>& sheets) {
  Regression line(sheets);
  for (std::size_t i = 0; i < sheets.size(); ++i) line.add(sheets[i], i);
  return line.solve();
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
      values(last.*map) = kStep * values(step.*map) + kMomentum * values(last.*map);
      values(maps.*map) += values(last.*map);
    }
  }
}

}  // namespace congeal
