#include "sensor/sheet.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"

namespace congeal {
namespace {

// Shading is what is left at about this many pixels a side.
constexpr int kShadingSide = 12;
// Steps between independent columns correlate by -0.5 with the next. Stripes must be alike by the
// second number, and make up the third share of the roughness.
constexpr float kWhiteSteps = -0.3f, kSameStripes = 0.8f, kStriped = 0.05f;

}  // namespace

Image zeros(const Lattice& lattice) {
  Image image(lattice, 1, false);
  values(image) = 0;
  return image;
}

Image seen_under(const Image& sheet, const Matrix& pose, float fill) {
  const Matrix& frame_from_index = sheet.lattice.frame_from_index;
  Image seen(sheet.lattice, 1, true);
  sample(sheet, 0, frame_from_index.inverse() * pose * frame_from_index, sheet.lattice.shape, fill,
         seen.channel(0));
  seen.has_missing = sheet.has_missing || std::isnan(fill);
  return seen;
}

float brightness(const Image& sheet) {
  const auto pixels = values(sheet);
  if (!sheet.has_missing) return pixels.mean();
  return (pixels == pixels).select(pixels, 0).sum() /
         std::max(float((pixels == pixels).count()), 1.f);
}

float roughness(const Image& sheet) {
  const auto pixels = values(sheet);
  const auto steps = (pixels.head(sheet.size() - 1) - pixels.tail(sheet.size() - 1)).square();
  return sheet.has_missing ? (steps == steps).select(steps, 0).sum() : steps.sum();
}

bool share_stripes(const Image& first, const Image& second) {
  const int rows = first.lattice.shape[1], cols = first.lattice.shape[2];
  const auto steps = [&](const Image& sheet) -> Eigen::VectorXf {
    const auto grid = Eigen::MatrixXf::Map(sheet.channel(0), cols, rows);
    Eigen::VectorXf means = Eigen::VectorXf::Zero(cols);
    for (int y = 0; y < rows; ++y) means += grid.col(y) / rows;
    return means.tail(cols - 1) - means.head(cols - 1);
  };
  const Eigen::VectorXf own = steps(first), other = steps(second);
  const float power = own.squaredNorm();
  return own.head(cols - 2).dot(own.tail(cols - 2)) < kWhiteSteps * power &&
         own.dot(other) > kSameStripes * own.norm() * other.norm() &&
         power * rows > kStriped * roughness(first);
}

Image finer_than(const Image& sheet, double sigma) {
  Image fine = blur(sheet, sigma);
  values(fine) = values(sheet) - values(fine);
  if (sheet.has_missing) values(fine) = values(fine).isNaN().select(0, values(fine));
  fine.has_missing = false;
  return fine;
}

void remove_stripes(Image& sheet) {
  auto grid = grid_of(sheet);
  grid.colwise() -= grid.rowwise().mean().eval();
  grid.rowwise() -= grid.colwise().mean().eval();
}

void keep_shading(Image& sheet) {
  const Shape& shape = sheet.lattice.shape;
  const Image small = blur(
      reduce(sheet, sheet.lattice.spacing()[2] * std::min(shape[1], shape[2]) / kShadingSide / 2),
      1.5);
  sample_spline(spline_coefficients(small), 0,
                scaling((to_point(small.lattice.shape) - Point(0, 1, 1))
                            .cwiseQuotient(to_point(shape) - Point(0, 1, 1))),
                shape, sheet.channel(0));
}

void keep_shading_and_stripes(Image& sheet) {
  Image rest = zeros(sheet.lattice);
  values(rest) = values(sheet);
  keep_shading(rest);
  values(rest) = values(sheet) - values(rest);
  remove_stripes(rest);
  values(sheet) -= values(rest);
}

}  // namespace congeal
