#include "bias/histograms.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

// Log intensities count from this far below the median to as far above: a factor of 12.
constexpr double kReach = 2.5;
// Far below any probe's own weight; it keeps the logarithm of an empty bin finite.
constexpr float kEmpty = 1e-12f;

// The four weights of a cubic B-spline are polynomials in the fraction, with these coefficients.
const Eigen::Array4f kConstant(1 / 6.f, 4 / 6.f, 1 / 6.f, 0), kLinear(-0.5f, 0, 0.5f, 0),
    kSquare(0.5f, -1, 0.5f, 0), kCube(-1 / 6.f, 0.5f, -0.5f, 1 / 6.f);

// Scalars are spread first: Clang passes those of a long expression through memory, at 3 times the
// cost.
Eigen::Array4f spread(float value) { return Eigen::Array4f::Constant(value); }
Eigen::Array4f spline(float part) {
  const Eigen::Array4f t = spread(part);
  return kConstant + t * (kLinear + t * (kSquare + t * kCube));
}
Eigen::Array4f spline_slope(float t) {
  return kLinear + spread(2 * t) * kSquare + spread(3 * t * t) * kCube;
}

}  // namespace

Histograms::Histograms(int stacks, double bin_width)
    : per_unit_(float(1 / bin_width)),
      length_(int(2 * kReach / bin_width) + 4),
      bins_(Eigen::Index{stacks} * length_) {}

inline Histograms::Place Histograms::locate(const Probe& probe, float field) const {
  const float place = (probe.value - field + float(kReach)) * per_unit_;
  const float kept = std::min(std::max(0.f, place), float(length_ - 4));
  const int bin = int(kept);
  return {Eigen::Index{probe.stack} * length_ + bin, kept - bin, kept == place};
}

void Histograms::add(const std::vector<Probe>& probes, const Eigen::ArrayXf& field) {
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const Place place = locate(probes[i], field[i]);
    bins_.segment<4>(place.bin) += probes[i].weight * spline(place.part);
  }
}

void Histograms::close() { bins_ = bins_.max(kEmpty).log(); }

double Histograms::score(const std::vector<Probe>& probes, Eigen::ArrayXf& field) const {
  double entropy = 0;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const Place place = locate(probes[i], field[i]);
    const Eigen::Array4f logs = probes[i].weight * bins_.segment<4>(place.bin);
    entropy -= (logs * spline(place.part)).sum();
    field[i] = place.in_range ? per_unit_ * (logs * spline_slope(place.part)).sum() : 0;
  }
  return entropy;
}

}  // namespace congeal
