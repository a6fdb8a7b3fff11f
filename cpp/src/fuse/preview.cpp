#include "fuse/preview.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "fuse/maps.hpp"
#include "image/filter.hpp"
#include "image/margins.hpp"

namespace congeal {
namespace {

constexpr double kMostSamples = 1 << 15;
// A fit is better if it lowers the loss beyond doubt, and by the first share. It is
// in any case if it does by the second: a few runs can hold all the evidence.
constexpr double kWorthwhile = 0.003, kObvious = 0.25;
// So it is if it leaves less than this share of the plain sum of squares.
constexpr float kPlainlyLess = 0.22f;
// Neighbouring samples share their noise, so errors are taken from the sums of runs of this many.
constexpr int kRun = 16;

}  // namespace

Preview::Preview(const Image& frame) {
  const Image half = halve(frame, kInPlane);
  grey_ = Image(half.lattice, 1, false);
  auto grey = values(grey_);
  grey = 0;
  for (int c = 0; c < half.channels; ++c) grey += Eigen::ArrayXf::Map(half.channel(c), grey.size());
  tone_ = standard_tones(grey_)[0];
  if (half.has_missing) {  // A stand-in would not move with the scene.
    Image filled = image_of(half.lattice, grey);
    fill_missing(filled.channel(0), half.lattice.shape);
    spline_ = spline_coefficients(filled);
    values(spline_) += 0 * grey;
  } else {
    spline_ = spline_coefficients(grey_);
  }
}

ImageView Preview::view(const Grid& grid) const {
  Grid half = grid;
  half.shape = grey_.lattice.shape;
  half.world_from_index = grid.world_from_index * to_transform(zoom(), grid.dims());
  return {grey_.channel(0), half};
}

Eigen::ArrayXf Preview::seen_from(const Preview& other, const Matrix& motion) const {
  const Lattice& all = other.grey_.lattice;
  const int step = int(std::ceil(std::sqrt(all.size() / kMostSamples)));
  const Lattice few = all.thin({1, step, step});
  Eigen::ArrayXf values(few.size());
  const Matrix map = (motion * zoom()).inverse() * few.frame_from_index;
  if (map == map.array().round().matrix()) {
    sample(grey_, 0, map, few.shape, NAN, values.data());
  } else {
    sample_spline(spline_, 0, map, few.shape, values.data());
  }
  return (values - float(tone_.offset)) * float(tone_.scale);
}

// The loss is Geman and McClure's, so that no outlier decides.
bool fits_better(const Eigen::ArrayXf& residuals, const Eigen::ArrayXf& than, double errors) {
  const Eigen::ArrayXf squares = residuals.square(), others = than.square();
  // A sparse scene with little noise has residuals in so few places that all pass for outliers.
  const auto seen = (squares + others).isFinite();
  if (seen.select(squares, 0).sum() < kPlainlyLess * seen.select(others, 0).sum()) return true;

  const auto width = float(30 * rough_quantile(others.data(), int(others.size()), 0.75)) + 1e-12f;
  const Eigen::ArrayXf before = others / (others + width), after = squares / (squares + width);
  double total = 0, gain = 0, variance = 0;
  for (Eigen::Index first = 0; first < before.size(); first += kRun) {
    float run = 0, own = 0;
    for (auto i = first; i < std::min(first + kRun, before.size()); ++i) {
      if (!std::isnan(before[i] + after[i])) run += before[i] - after[i], own += before[i];
    }
    total += own, gain += run, variance += run * run;
  }
  return gain > std::clamp(errors * std::sqrt(variance), kWorthwhile * total, kObvious * total);
}

double mismatch(const Eigen::ArrayXf& residuals) {
  constexpr int kLag = 3;
  double sum = 0, count = 0;
  for (Eigen::Index i = kLag; i < residuals.size(); ++i) {
    const float product = residuals[i] * residuals[i - kLag];
    if (!std::isnan(product)) sum += std::clamp(product, -0.75f, 0.75f), count += 1;
  }
  return sum / std::max(count, 1.0);
}

}  // namespace congeal
