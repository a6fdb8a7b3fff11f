#include "pair/guesses.hpp"

#include <cmath>

#include "solve/search.hpp"

namespace congeal {

std::vector<Matrix> near_guesses(const Family& family) {
  std::vector<Matrix> guesses = rotations(family, EIGEN_PI / 6);
  const std::size_t turns = guesses.size();
  if (family.model() < Model::similarity || family.dims() == 3) return guesses;
  for (const double log_scale : {-0.3, 0.3}) {
    const Matrix zoom =
        family.exp(Parameters::Unit(family.size(), family.rigid_size()) * log_scale);
    for (std::size_t i = 0; i < turns; ++i) guesses.push_back(guesses[i] * zoom);
  }
  return guesses;
}

std::vector<Matrix> strong_distortions(const Family& family) {
  // As logarithms. Perspective comes with a zoom, since it draws the centre towards its small side.
  constexpr double kZoom = 0.6, kTilt = 0.5, kStretch = 0.35, kTiltZoom = 0.3;
  std::vector<Matrix> poses;
  if (family.dims() == 3 || family.model() < Model::similarity) return poses;
  const int scale = family.rigid_size();
  const auto add = [&](double zoom, int first, double length, int directions) {
    for (int i = 0; i < directions && first + 1 < family.size(); ++i) {
      Parameters p = Parameters::Unit(family.size(), scale) * zoom;
      p.segment<2>(first) += length * Eigen::Vector2d(std::cos(2 * EIGEN_PI * i / directions),
                                                      std::sin(2 * EIGEN_PI * i / directions));
      poses.push_back(family.exp(p));
    }
  };
  add(-kZoom, 0, 0, 1), add(kZoom, 0, 0, 1);
  add(-kTiltZoom, scale + 3, kTilt, 8);
  add(-kTiltZoom / 2, scale + 1, kStretch, 4);
  return poses;
}

// An additive recurrence with irrational steps.
std::vector<Matrix> scattered_starts(const Family& family) {
  constexpr int kPrimes[kMostParameters] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
  constexpr int kStarts = 48;
  constexpr double kShift = 0.4, kChange = 0.3;
  std::vector<Matrix> starts;
  for (int i = 1; i <= kStarts; ++i) {
    starts.push_back(family.exp(Parameters::NullaryExpr(family.size(), [&](Eigen::Index k) {
      return (2 * std::fmod(i * std::sqrt(kPrimes[k]), 1.0) - 1) *
             (k < family.dims() ? kShift : kChange);
    })));
  }
  return starts;
}

}  // namespace congeal
