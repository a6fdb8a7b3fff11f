#include "sensor/spectra.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "image/filter.hpp"
#include "sensor/sheet.hpp"

namespace congeal {
namespace {

constexpr float kTurn = 2 * float(EIGEN_PI);
// The rings' outer edges, in radians per pixel of the window. Beyond them is noise and aliasing.
constexpr float kEdges[] = {0.36f, 0.55f, 0.8f, 1.1f, 1.45f, 1.8f};
constexpr float kHighest = kEdges[std::size(kEdges) - 1];
// A smaller ring cannot give a covariance, and joins the next.
constexpr std::size_t kFewestWaves = 24;
// What is broader than this blur would leak into every ring. The window fades over this share of
// each end.
constexpr double kBroad = 4;
constexpr float kFade = 0.2f;
// A place fades too if its fixed detail, over this blur, has so many times the usual power.
constexpr double kSpeck = 1.5, kStrong = 4;

Eigen::MatrixXf waves_along(int length) {
  const int count = int(kHighest / kTurn * length) + 1;
  const Eigen::ArrayXf phases = Eigen::ArrayXf::LinSpaced(length, 0, length - 1) * (kTurn / length);
  const Eigen::ArrayXf cosines = phases.cos(), sines = phases.sin();
  Eigen::MatrixXf waves(length, 2 * count);
  for (int k = 0; k < count; ++k) {
    for (int x = 0, at = 0; x < length; ++x, at += k, at -= at < length ? 0 : length)
      waves(x, k) = cosines[at], waves(x, count + k) = sines[at];
  }
  return waves;
}

Eigen::ArrayXf taper(int length) {
  const Eigen::ArrayXf at = Eigen::ArrayXf::LinSpaced(length, 0.5f, length - 0.5f) / length;
  return ((at.min(1 - at) / kFade).min(1.f) * (kTurn / 4)).sin().square();
}

// Without their values.
std::vector<Ring> rings_of(int rows, int cols, float pixel) {
  const Eigen::Array2f unit(kTurn / rows, kTurn / cols);
  std::vector<Ring> rings;
  std::vector<int> members;
  float inner = 0;
  for (const float outer : kEdges) {
    const Eigen::Array2i most = (outer / unit).cast<int>();
    for (int y = -most[0]; y <= most[0]; ++y) {
      for (int x = y > 0 ? 0 : 1; x <= most[1]; ++x) {
        const float length = (unit * Eigen::Array2f(y, x)).matrix().norm();
        if (length >= inner && length < outer) members.push_back(y), members.push_back(x);
      }
    }
    inner = outer;
    if (members.size() / 2 < kFewestWaves) continue;
    Ring& ring = rings.emplace_back();
    ring.waves = Eigen::Array2Xi::Map(members.data(), 2, members.size() / 2).transpose();
    ring.frequencies = ring.waves.cast<float>().rowwise() * unit.transpose() / pixel;
    members.clear();
  }
  return rings;
}

// Low where the frames have strong detail that hardly changes.
Eigen::ArrayXXf weights_for(const std::vector<Image>& details, const Eigen::ArrayXf& contrasts) {
  Image mean(details[0].lattice, 1, false), change(mean.lattice, 1, false);
  const float share = 1.f / details.size();
  values(mean) = values(change) = 0;
  const auto scaled = [&](std::size_t i) { return values(details[i]) * (1 / contrasts[i]); };
  for (std::size_t i = 0; i < details.size(); ++i) values(mean) += share * scaled(i);
  for (std::size_t i = 0; i < details.size(); ++i)
    values(change) += share * (scaled(i) - values(mean)).square();
  values(mean) = values(mean).square();
  Image fixed = blur(mean, kSpeck);
  const float floor = float(kStrong) * rough_quantile(fixed.channel(0), int(fixed.size()), 0.5);
  values(fixed) /= floor + 1e-6f + values(blur(change, kBroad));
  return (1 + grid_of(fixed).square()).rsqrt();
}

}  // namespace

Eigen::MatrixXd covariance_of(const Eigen::ArrayXXcf& values) {
  const auto parts = Eigen::MatrixXf::Map(reinterpret_cast<const float*>(values.data()),
                                          2 * values.rows(), values.cols());
  Eigen::MatrixXd covariance(values.cols(), values.cols());
  for (int i = 0; i < values.cols(); ++i) {
    for (int j = 0; j <= i; ++j)
      covariance(i, j) = covariance(j, i) = parts.col(i).dot(parts.col(j));
  }
  return covariance / values.rows();
}

Spectra::Spectra(const std::vector<Image>& sheets, int side, Look look)
    : contrasts(sheets.size()), pixel_(float(sheets[0].lattice.spacing()[2])) {
  const Shape& shape = sheets[0].lattice.shape;
  const int rows = std::min(shape[1], side), cols = std::min(shape[2], side);
  const Box window{{0, (shape[1] - rows) / 2, (shape[2] - cols) / 2}, {1, rows, cols}};
  std::vector<Image> details;
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    details.push_back(
        finer_than(read(sheets[i].view(), {}, sheets[i].lattice, window, {Tone{}}), kBroad));
    if (look == Look::past_blemishes) remove_stripes(details[i]);
    contrasts[i] = std::sqrt(values(details[i]).square().mean() + 1e-20f);
  }
  Eigen::ArrayXXf weights = taper(cols).matrix() * taper(rows).matrix().transpose();
  if (look == Look::past_blemishes) weights *= weights_for(details, contrasts);
  weights /= contrasts.mean(), contrasts /= contrasts.mean();

  down_ = waves_along(rows), across_ = waves_along(cols);
  const int downs = int(down_.cols() / 2), acrosses = int(across_.cols() / 2);
  rings = rings_of(rows, cols, pixel_);
  for (Ring& ring : rings) ring.values.resize(ring.waves.rows(), sheets.size());
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    const Eigen::MatrixXf sums =
        across_.transpose() * (grid_of(details[i]) * weights).matrix() * down_;
    for (Ring& ring : rings) {
      for (int k = 0; k < ring.waves.rows(); ++k) {
        const int y = std::abs(ring.waves(k, 0)), x = ring.waves(k, 1);
        const float sign = ring.waves(k, 0) > 0 ? 1 : -1;
        ring.values(k, i) = {sums(x, y) - sign * sums(acrosses + x, downs + y),
                             -sums(acrosses + x, y) - sign * sums(x, downs + y)};
      }
    }
  }
  for (Ring& ring : rings) ring.covariance = covariance_of(ring.values);
}

Eigen::RowVector2f Spectra::peak(const std::vector<Eigen::ArrayXcf>& cross) const {
  const int downs = int(down_.cols() / 2), acrosses = int(across_.cols() / 2);
  Eigen::MatrixXf sums = Eigen::MatrixXf::Zero(across_.cols(), down_.cols());
  for (std::size_t r = 0; r < rings.size(); ++r) {
    for (int k = 0; k < cross[r].size(); ++k) {
      const int y = std::abs(rings[r].waves(k, 0)), x = rings[r].waves(k, 1);
      const float sign = rings[r].waves(k, 0) > 0 ? 1 : -1;
      const float real = cross[r][k].real(), imaginary = cross[r][k].imag();
      sums(x, y) += real, sums(acrosses + x, downs + y) -= sign * real;
      sums(acrosses + x, y) -= imaginary, sums(x, downs + y) -= sign * imaginary;
    }
  }
  const Eigen::MatrixXf surface = across_ * sums * down_.transpose();
  const Eigen::Index rows = down_.rows(), cols = across_.rows();
  Eigen::Index y, x;
  surface.maxCoeff(&x, &y);
  return pixel_ *
         Eigen::RowVector2f((y + rows / 2) % rows - rows / 2, (x + cols / 2) % cols - cols / 2);
}

}  // namespace congeal
