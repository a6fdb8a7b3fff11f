#include "sensor/maps.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "image/filter.hpp"
#include "image/margins.hpp"
#include "image/values.hpp"
#include "sensor/spikes.hpp"

namespace congeal {
namespace {

// A change of brightness by less than this share of the spread within a sheet may be the scene's
// own doing, and says little of the gain.
constexpr float kLeastChange = 0.3f;
// Stripes are alike, by this correlation, in the two halves of a sheet.
constexpr float kStriped = 0.7f;
// Shading is what is left at about this many pixels a side.
constexpr int kShadingSide = 12;
// Each round adds this share of the mismatch, and this share of the last round's step.
constexpr float kStep = 0.6f, kMomentum = 0.6f;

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

// The means along `lines`' columns, if they differ from one to the next alike in both halves.
template <class Lines>
Eigen::ArrayXf stripes(const Lines& lines) {
  const Eigen::Index half = lines.cols() / 2, steps = lines.rows() - 1;
  const Eigen::ArrayXf first = lines.leftCols(half).rowwise().mean();
  const Eigen::ArrayXf second = lines.rightCols(half).rowwise().mean();
  const auto bends = [&](const Eigen::ArrayXf& means) -> Eigen::VectorXf {
    return means.head(steps - 1) - 2 * means.segment(1, steps - 1) + means.tail(steps - 1);
  };
  if (!(bends(first).normalized().dot(bends(second).normalized()) > kStriped)) return {};
  return (first + second - first.mean() - second.mean()) / 2;
}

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

Maps shared_at_rest(const std::vector<Image>& sheets) {
  Regression line(sheets);
  for (std::size_t i = 0; i < sheets.size(); ++i) line.add(sheets[i], i);
  return line.solve();
}

Image blemishes(Image mean) {
  const std::vector<Spike> spikes = lift_spikes(mean);
  if (mean.has_missing) fill_missing(mean.channel(0), mean.lattice.shape);
  auto grid = Eigen::ArrayXXf::Map(mean.channel(0), mean.lattice.shape[2], mean.lattice.shape[1]);
  const Eigen::ArrayXf columns = stripes(grid), rows = stripes(grid.transpose());
  if (spikes.empty() && columns.size() + rows.size() == 0) return {};
  grid = 0, mean.has_missing = false;
  if (columns.size() > 0) grid.colwise() += columns;
  if (rows.size() > 0) grid.rowwise() += rows.transpose();
  restore_spikes(spikes, 0, 1, mean);
  return mean;
}

Maps plainly_fixed(const std::vector<Image>& sheets) {
  Maps maps = shared_at_rest(sheets);
  Image mean = zeros(sheets[0].lattice);
  for (const Image& sheet : sheets)
    values(mean) += values(sheet) * (1.f / sheets.size()), mean.has_missing |= sheet.has_missing;
  const Image marks = blemishes(std::move(mean));
  if (marks.channels > 0) values(maps.offset) -= values(marks);
  keep_shading(maps.offset), keep_shading(maps.gain);
  if (marks.channels > 0) values(maps.offset) += values(marks);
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
        values(mismatch) = (values(pair[back]) - gain * values(mismatch) - level) *
                           (2 / (1 + gain * gain));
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
