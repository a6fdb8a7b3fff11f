#include "sensor/detail.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"
#include "image/values.hpp"
#include "solve/refine.hpp"

namespace congeal {
namespace {

constexpr double kFine = 0.7, kCoarse = 2.5;  // The band that is kept, as blurs in pixels.
// About so many pixels of that band count as one, so that tiles of this side are independent.
constexpr double kRedundancy = 8;
constexpr int kTile = 5;
constexpr int kCells = 6;  // Extent is measured on so many cells a side.
// From this many pixels on, a scene no longer correlates with itself.
constexpr double kApart = 4;
constexpr double kTolerance = 0.03;  // In pixels.

Image seen_under(const Image& image, const Matrix& pose, float fill) {
  const Matrix& frame_from_index = image.lattice.frame_from_index;
  Image seen(image.lattice, 1, false);
  sample(image, 0, frame_from_index.inverse() * pose * frame_from_index, image.lattice.shape, fill,
         seen.channel(0));
  return seen;
}

// The sums of an image over blocks of the given size.
Eigen::ArrayXXf block_sums(const Image& image, int rows, int cols) {
  const Shape& shape = image.lattice.shape;
  const auto grid = Eigen::ArrayXXf::Map(image.channel(0), shape[2], shape[1]);
  Eigen::ArrayXXf sums(shape[2] / cols, shape[1] / rows);
  for (int y = 0; y < sums.cols(); ++y) {
    const Eigen::ArrayXf line = grid.middleCols(y * rows, rows).rowwise().sum();
    for (int x = 0; x < sums.rows(); ++x) sums(x, y) = line.segment(x * cols, cols).sum();
  }
  return sums;
}

Layer product(const Image& a, const Image& b) {
  const double energy = (values(a) * values(b)).sum();
  const double spread = std::sqrt(double(values(a).square().sum()) * values(b).square().sum() *
                                  kRedundancy / double(a.size()));
  return {energy, spread > 0 ? energy / spread : 0};
}

void zero_missing(Image& image) {
  std::replace_if(image.channel(0), image.channel(1), [](float v) { return v != v; }, 0.f);
  image.has_missing = false;
}

}  // namespace

Image detail_of(const Image& sheet) {
  Image band = blur(sheet, kFine);
  values(band) -= values(blur(sheet, kCoarse));
  if (sheet.has_missing) zero_missing(band);
  return band;
}

std::pair<Image, Image> favour_change(const Details& pair) {
  const auto& [first, second] = pair;
  const float power = values(second).square().sum();
  const float gain = power > 0 ? std::sqrt(values(first).square().sum() / power) : 1;
  Image change(first.lattice, 1, false), total(first.lattice, 1, false);
  values(change) = (values(first) - gain * values(second)).square();
  values(total) = values(first).square() + (gain * values(second)).square();
  const float floor = values(change).mean() + 1e-30f;
  // A matched filter: each product counts as the scene's power over the square of all power.
  values(change) = values(blur(change, kCoarse)).sqrt() / (values(blur(total, kCoarse)) + floor);
  values(total) = values(change) * values(second), values(change) *= values(first);
  return {std::move(change), std::move(total)};
}

Matrix Details::search(int reach) const {
  const Shape &shape = first.lattice.shape, shifts{1, 2 * reach + 1, 2 * reach + 2};
  const Shape wide{1, shape[1] + shifts[1] - 1, shape[2] + shifts[2] - 1};
  Buffer padded(volume(wide)), scores(volume(shifts), 0);
  sample(second, 0, translation(Point(0, -reach, -reach)), wide, 0, padded.data());
  kernels::get().correlate(first.channel(0), shape.data(), padded.data(), shifts.data(),
                           scores.data());
  const auto at = [&](int y, int x) { return scores[(reach + y) * shifts[2] + reach + x]; };
  Point best = Point::Zero();
  float most = 0;
  for (int y = -reach; y <= reach; ++y) {
    for (int x = -reach; x <= reach; ++x) {
      // A trough on the far side is no match on this one.
      const float energy = std::min(at(y, x) - at(-y, -x), 2 * at(y, x));
      if (energy > most) most = energy, best = Point(0, y, x);
    }
  }
  return translation(best.cwiseProduct(first.lattice.spacing()));
}

Matrix Details::fit(const Matrix& pose, Model model) const {
  const Family family(model, 2);
  const Samples samples(0, first.lattice.spacing()[2], Image(first.lattice, 0, false));
  Table table(samples, family, 1, {true, HUGE_VAL, kRedundancy});
  Patches(seen_under(first, Matrix::Identity(), 0))
      .sample(samples, Matrix::Identity(), table.mean.data());
  std::copy_n(samples.mask(), samples.size(), table.weight.data());
  std::fill_n(table.count.data(), samples.size(), 1.f);
  table.prior.setConstant(1);
  Job job(kOneThread);
  table.differentiate(job);
  const Patches moved(seen_under(second, Matrix::Identity(), 0));
  return refine(moved, {pose}, table, nullptr, {2}, kTolerance).pose;
}

Layer Details::moving(const Matrix& pose) const {
  Image products = seen_under(second, pose, 0);
  values(products) =
      values(first) * values(products) - values(second) * values(seen_under(first, pose, 0));
  // Against the tiles' own scatter, so that a match must rest on many of them.
  const auto evenness = [&](int rows, int cols) {
    const Eigen::ArrayXXf sums = block_sums(products, rows, cols);
    return sums.sum() / std::sqrt(sums.square().sum() + 1e-30);
  };
  const Shape& shape = first.lattice.shape;
  return {values(products).sum(), evenness(kTile, kTile),
          std::pow(evenness(shape[1] / kCells, shape[2] / kCells) / kCells, 2)};
}

Layer Details::fixed(const Matrix& pose) const {
  Image excess = seen_under(second, pose * pose, distance(pose) > kApart ? 0 : NAN);
  values(excess) = values(second) - values(excess);
  zero_missing(excess);
  return product(first, excess);
}

double Details::likeness() const { return product(first, second).significance; }

double Details::distance(const Matrix& pose) const {
  double squares = 0;
  for (const double y : {0.2, 0.8}) {
    for (const double x : {0.2, 0.8}) {
      const Point at = map_point(first.lattice.frame_from_index,
                                 Point(0, y, x).cwiseProduct(to_point(first.lattice.shape)));
      squares += (map_point(pose, at) - at).squaredNorm() / 4;
    }
  }
  return std::sqrt(squares) / first.lattice.spacing()[2];
}

}  // namespace congeal
