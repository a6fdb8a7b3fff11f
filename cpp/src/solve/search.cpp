#include "solve/search.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

constexpr std::size_t kStartsKept = 3;
constexpr double kTurn = EIGEN_PI / 12;

// In 2-D the whole circle; in 3-D, where each try costs far more, turns about one axis at a time.
std::vector<Matrix> rotations(const Family& family, double radians) {
  std::vector<Matrix> turns{Matrix::Identity()};
  const int steps = family.dims() == 2 ? 12 : 2;
  for (int k = family.dims(); k < family.rigid_size(); ++k) {
    for (int step = 1; step <= steps && (step - 0.5) * kTurn <= radians; ++step) {
      const Parameters turn = Parameters::Unit(family.size(), k) * step * kTurn;
      turns.push_back(family.exp(turn));
      if (step < 12) turns.push_back(family.exp(-turn));
    }
  }
  return turns;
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

}  // namespace

std::vector<Matrix> search_starts(const Table& table, const Image& image, const float* own,
                                  double radians) {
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
    shifts[a] = a == 2 ? box.shape[a] : box.shape[a] | 1;
    reach.corner[a] = -(shifts[a] / 2);
    reach.shape[a] = box.shape[a] + shifts[a] - 1;
  }
  const Lattice wide = box.crop(reach);
  Buffer turned(wide.size()), scores(volume(shifts));

  std::vector<std::pair<float, Matrix>> peaks;
  for (const Matrix& rotation : rotations(table.family, radians)) {
    std::fill_n(scores.data(), volume(shifts), 0.0f);
    for (int c = 0; c < table.channels; ++c) {
      sample(source, c, index_from_frame * rotation * wide.frame_from_index, wide.shape, 0,
             turned.data());
      kernels::get().correlate(&target[table.start(c)], box.shape.data(), turned.data(),
                               shifts.data(), scores.data());
    }
    const auto best =
        std::max_element(scores.data(), scores.data() + volume(shifts)) - scores.data();
    const Point index(best / shifts[2] / shifts[1], best / shifts[2] % shifts[1], best % shifts[2]);
    const Point shift =
        box.frame_from_index.topLeftCorner<3, 3>() * (index + to_point(reach.corner));
    peaks.emplace_back(scores[best], rotation * translation(shift));
  }

  std::stable_sort(peaks.begin(), peaks.end(), [](auto& a, auto& b) { return a.first > b.first; });
  std::vector<Matrix> starts;
  for (std::size_t i = 0; i < std::min(kStartsKept, peaks.size()); ++i)
    starts.push_back(peaks[i].second);
  return starts;
}

}  // namespace congeal
