#include "recognise/edges.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"
#include "recognise/canvas.hpp"

namespace congeal::recognise {
namespace {

constexpr int kDirections = 8, kCells = kSide / 2;
// The size of a neighbourhood, as a blur in cells, and how much dearer a match one cell away is.
constexpr double kContext = 1.0;
constexpr float kStiffness = 0.1f;

using Pixels = Eigen::Map<Eigen::ArrayXf>;
using ConstPixels = Eigen::Map<const Eigen::ArrayXf>;

// Each gradient as the sum of its parts along the two nearest of the compass directions.
Image orientation_channels(const Image& image) {
  const int cols = image.lattice.shape[2];
  const std::ptrdiff_t size = image.size(), inner = size - 2 * cols;
  const auto at = [&](int offset) { return ConstPixels(image.channel(0) + cols + offset, inner); };
  Eigen::ArrayXf down = Eigen::ArrayXf::Zero(size), across = down;
  down.segment(cols, inner) = at(cols) - at(-cols);
  across.segment(cols, inner) = at(1) - at(-1);
  for (std::ptrdiff_t i = 0; i < size; i += cols) across[i] = across[i + cols - 1] = 0;

  Image channels(image.lattice, kDirections, false);
  for (int c = 0; c < kDirections; c += 2) {
    Pixels(channels.channel(c), size) = (down - across.abs()).max(0.0f);
    Pixels(channels.channel(c + 1), size) = std::sqrt(2.0f) * down.min(across).max(0.0f);
    down.swap(across), across = -across;  // A quarter turn.
  }
  return channels;
}

}  // namespace

Image edge_map(const Image& image) {
  Image edges = halve(orientation_channels(image), {1, 2, 2});
  Pixels values(edges.channel(0), edges.size());
  // The root keeps strong edges from drowning out faint ones.
  values = (values * (1 / (values.sum() + 1e-12f))).sqrt();
  return edges;
}

double rigid_distance(const Image& a, const Image& b) {
  return (ConstPixels(a.channel(0), a.size()) - ConstPixels(b.channel(0), b.size())).square().sum();
}

double elastic_distance(const Image& a, const Image& b) {
  using Cells = Eigen::Array<float, kCells, kCells>;
  constexpr int kShifts = 9;
  Image costs(a.lattice, kShifts, false);
  std::fill_n(costs.channel(0), costs.size(), 0.0f);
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
