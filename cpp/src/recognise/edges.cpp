#include "recognise/edges.hpp"

#include <cmath>

#include "image/filter.hpp"
#include "image/gradients.hpp"
#include "image/values.hpp"

namespace congeal::recognise {
namespace {

constexpr int kCells = kSide / 2;
// The size of a neighbourhood, as a blur in cells, and how much dearer a match one cell away is.
constexpr double kContext = 1.0;
constexpr float kStiffness = 0.1f;

}  // namespace

Image edge_map(const Image& image) {
  Image slopes = edge_energies(image);
  values(slopes) = values(slopes).sqrt();
  Image edges = halve(slopes, {1, 2, 2});
  // The root keeps strong edges from drowning out faint ones.
  values(edges) = (values(edges) * (1 / (values(edges).sum() + 1e-12f))).sqrt();
  return edges;
}

double elastic_distance(const Image& a, const Image& b) {
  using Cells = Eigen::Array<float, kCells, kCells>;
  constexpr int kShifts = 9;
  Image costs(a.lattice, kShifts, false);
  values(costs).setZero();
  Eigen::Array<float, kCells + 2, kCells + 2> padded;
  padded.setZero();
  for (int c = 0; c < a.channels; ++c) {
    padded.block<kCells, kCells>(1, 1) = Cells::Map(b.channel(c));
    for (int s = 0; s < kShifts; ++s) {
      Cells::Map(costs.channel(s)) +=
          (Cells::Map(a.channel(c)) - padded.block<kCells, kCells>(s % 3, s / 3)).square();
    }
  }
  const Image around = blur(costs, kContext);
  Cells least = Cells::Constant(HUGE_VALF);
  for (int s = 0; s < kShifts; ++s) {
    const float price = 1 + kStiffness * float((s % 3 != 1) + (s / 3 != 1));
    least = least.min(price * Cells::Map(around.channel(s)));
  }
  return kCells * std::sqrt(least.square().sum());
}

}  // namespace congeal::recognise
