#include "solve/search.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

constexpr double kTurn = EIGEN_PI / 12;
// Correlations are normalised, but a nearly blank part of the image is not made to count for much.
constexpr float kLeastEnergy = 0.15f;

Eigen::Map<Eigen::ArrayXf> as_array(Buffer& buffer, std::ptrdiff_t size) {
  return {buffer.data(), size};
}

// Subtracts the mean, so that a missing value can stand as 0.
void centre(float* values, std::ptrdiff_t size) {
  double sum = 0, count = 0;
  for (const float* v = values; v < values + size; ++v) {
    if (!std::isnan(*v)) sum += *v, count += 1;
  }
  const auto mean = float(sum / std::max(count, 1.0));
  std::transform(values, values + size, values,
                 [=](float v) { return std::isnan(v) ? 0 : v - mean; });
}

// For each shift, a factor that makes up for some of the template that it leaves out. Without it, a
// repeating pattern would always match best at its nearest repeat.
Buffer overlap_correction(const Shape& box, const Shape& image, const Shape& shifts) {
  std::vector<float> along[3];
  for (int a = 0; a < 3; ++a) {
    for (int i = 0; i < shifts[a]; ++i) {
      const double overlap = (box[a] + image[a]) / 2.0 - std::abs(i - shifts[a] / 2);
      along[a].push_back(
          std::pow(float(std::clamp(overlap / std::min(box[a], image[a]), 0.5, 1.0)), -0.3f));
    }
  }
  Buffer factors(volume(shifts));
  float* factor = factors.data();
  for (const float z : along[0]) {
    for (const float y : along[1]) {
      for (const float x : along[2]) *factor++ = z * y * x;
    }
  }
  return factors;
}

// The highest local maxima, of those above half the very highest.
std::vector<std::pair<float, Shape>> highest_peaks(const float* scores, const Shape& shape,
                                                   std::size_t count) {
  const float least = Eigen::Map<const Eigen::VectorXf>(scores, volume(shape)).maxCoeff() / 2;
  const int strides[] = {shape[1] * shape[2], shape[2], 1};
  std::vector<std::pair<float, Shape>> peaks;
  for (int i = 0; i < volume(shape); ++i) {
    if (!(scores[i] > least)) continue;
    const Shape index{i / strides[0], i / shape[2] % shape[1], i % shape[2]};
    bool is_peak = true;
    for (int a = 0; a < 3; ++a) {
      is_peak &= (index[a] == 0 || scores[i] > scores[i - strides[a]]) &&
                 (index[a] == shape[a] - 1 || scores[i] >= scores[i + strides[a]]);
    }
    if (is_peak) peaks.emplace_back(scores[i], index);
  }
  std::sort(peaks.rbegin(), peaks.rend());
  peaks.resize(std::min(peaks.size(), count));
  return peaks;
}

}  // namespace

std::vector<Matrix> rotations(const Family& family, double radians) {
  std::vector<Matrix> turns{Matrix::Identity()};
  const int steps = family.dims() == 2 ? 12 : 2;
  for (int k = family.shift_size(); k < family.rigid_size(); ++k) {
    for (int step = 1; step <= steps && (step - 0.5) * kTurn <= radians; ++step) {
      const Parameters turn = Parameters::Unit(family.size(), k) * step * kTurn;
      turns.push_back(family.exp(turn));
      if (step < 12) turns.push_back(family.exp(-turn));
    }
  }
  return turns;
}

std::vector<Matrix> search_starts(const Table& table, const Image& image, const float* own,
                                  const std::vector<Matrix>& guesses, std::size_t count) {
  const Lattice& box = table.samples.boxes()[0];
  Buffer target(table.start(table.channels));
  for (std::ptrdiff_t i = 0; i < table.start(table.channels); ++i) {
    target[i] = table.weight[i] > 0 ? table.mean[i] : NAN;
    if (own && !std::isnan(own[i])) target[i] += (target[i] - own[i]) / (table.count[i] - 1);
  }
  Image source(image.lattice, image.channels, false);
  std::copy_n(image.channel(0), image.size(), source.channel(0));
  for (int c = 0; c < table.channels; ++c) {
    centre(&target[table.start(c)], box.size());
    centre(source.channel(c), source.lattice.size());
  }
  const Matrix index_from_frame = source.lattice.frame_from_index.inverse();

  Shape shifts;
  Box reach;
  for (int a = 0; a < 3; ++a) {
    const int length = std::max(box.shape[a], image.lattice.shape[a]), block = kernels::kBlock;
    shifts[a] = a == 2 ? (length + block / 2) / block * block : length | 1;
    reach.corner[a] = -(shifts[a] / 2);
    reach.shape[a] = box.shape[a] + shifts[a] - 1;
  }
  const Lattice wide = box.crop(reach);
  Buffer turned(wide.size());

  const Point origin = box.frame_from_index.topLeftCorner<3, 3>() * to_point(reach.corner);
  const Buffer fairness =
      overlap_correction(table.samples.lattice().shape, image.lattice.shape, shifts);

  std::vector<std::pair<float, Matrix>> peaks;
  for (const Matrix& guess : guesses) {
    Buffer scores(volume(shifts), 0), energies(volume(shifts), 0), power(wide.size(), 0);
    for (int c = 0; c < table.channels; ++c) {
      sample(source, c, index_from_frame * guess * wide.frame_from_index, wide.shape, 0,
             turned.data());
      as_array(power, wide.size()) += as_array(turned, wide.size()).square();
      kernels::get().correlate(&target[table.start(c)], box.shape.data(), turned.data(),
                               shifts.data(), scores.data());
    }
    kernels::get().correlate(table.samples.mask(), box.shape.data(), power.data(), shifts.data(),
                             energies.data());
    const float least = as_array(energies, volume(shifts)).maxCoeff() * kLeastEnergy + 1e-20f;
    for (std::ptrdiff_t i = 0; i < volume(shifts); ++i)
      scores[i] *= fairness[i] / std::sqrt(std::max(energies[i], least));
    for (const auto& [score, index] : highest_peaks(scores.data(), shifts, count)) {
      const Point shift = box.frame_from_index.topLeftCorner<3, 3>() * to_point(index);
      peaks.emplace_back(score, guess * translation(shift + origin));
    }
  }

  std::stable_sort(peaks.begin(), peaks.end(), [](auto& a, auto& b) { return a.first > b.first; });
  std::vector<Matrix> starts;
  for (std::size_t i = 0; i < std::min(count, peaks.size()); ++i) starts.push_back(peaks[i].second);
  return starts;
}

}  // namespace congeal
