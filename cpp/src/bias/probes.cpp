#include "bias/probes.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/median.hpp"
#include "image/body.hpp"
#include "image/filter.hpp"
#include "image/pyramid.hpp"

namespace congeal {
namespace {

// Larger images are halved, which averages out noise, to about this many pixels a side.
constexpr double kWorkingSide2d = 512, kWorkingSide3d = 128;
// Enough to fit the hundred or so terms that the penalty leaves free.
constexpr double kWantedProbes = 30000;
constexpr std::size_t kFewestProbes = 64;
// The automatic mask is what is brighter, after a blur of so many pixels, than this share of the
// foreground's mean. It is low enough to keep the dim side of a strongly shaded image.
constexpr double kMaskBlur = 1.5;
constexpr float kDarkest = 0.3f;
// A relative step of 0.1% is no edge, even in an image without noise.
constexpr double kLeastRoughness = 1e-6;

// The side of a cube, or a square, with the volume of `pixels` pixels.
double side_of(const Lattice& lattice, double pixels) {
  double dims = 0;
  for (int a = 0; a < 3; ++a) {
    if (lattice.shape[a] > 1) pixels *= lattice.spacing()[a], ++dims;
  }
  return std::pow(pixels, 1 / std::max(dims, 1.0));
}

// Copies the nearest of the marks on `coarse`, a thinning of `whole`, to each pixel of that.
void enlarge(const std::uint8_t* marks, const Lattice& coarse, const std::ptrdiff_t* strides,
             const Lattice& whole, std::uint8_t* out) {
  std::vector<int> nearest[3];
  for (int a = 0; a < 3; ++a) {
    const int step = int(std::lround(coarse.spacing()[a] / whole.spacing()[a]));
    for (int i = 0; i < whole.shape[a]; ++i) {
      nearest[a].push_back(std::min((i + step / 2) / step, coarse.shape[a] - 1));
    }
  }
  for (const int z : nearest[0]) {
    for (const int y : nearest[1]) {
      const std::uint8_t* row = marks + z * strides[0] + y * strides[1];
      for (const int x : nearest[2]) *out++ = row[x] != 0;
    }
  }
}

}  // namespace

Lattice thin_to(const Lattice& lattice, double share) {
  const double side = side_of(lattice, 1 / share);
  Shape steps;
  for (int a = 0; a < 3; ++a) {
    steps[a] =
        int(std::clamp(std::round(side / lattice.spacing()[a]), 1.0, 1.0 * lattice.shape[a]));
  }
  return lattice.thin(steps);
}

Reduced reduce_item(const ImageView& item, const ImageView& mask, double coarseness) {
  const Lattice whole = lattice_of(item.grid);
  // A field is a factor, so the zero must stay where it is.
  const Tone tone = unit_tones(item, mask)[0];
  const double unit = tone.scale > 0 ? std::max(tone.offset + 1 / tone.scale, 0.0) : 0;
  const double side = whole.shape[0] > 1 ? kWorkingSide3d : kWorkingSide2d;
  const Pyramid pyramid(item, mask, whole.frame_from_index, {{0, unit > 0 ? 1 / unit : 0}},
                        coarseness * side_of(whole, double(whole.size())) / side, 1);
  return {pyramid.read(0), unit};
}

Subject::Subject(const ImageView& item, const ImageView& mask, std::uint8_t* used) {
  std::tie(image_, unit_) = reduce_item(item, mask, 1);
  const Lattice whole = lattice_of(item.grid);
  const Image smooth = mask.data ? Image() : blur(image_, kMaskBlur);
  const float least = mask.data ? 0 : kDarkest * Foreground(smooth).level;
  const float* const values = (mask.data ? image_ : smooth).channel(0);
  inside_.resize(image_.size());
  std::transform(values, values + image_.size(), inside_.begin(),
                 [least](float value) { return value > least; });
  if (!used) return;
  if (mask.data) {
    enlarge(static_cast<const std::uint8_t*>(mask.data), whole, mask.strides.data(), whole, used);
  } else {
    const Shape& shape = image_.lattice.shape;
    const std::ptrdiff_t strides[] = {std::ptrdiff_t{shape[1]} * shape[2], shape[2]};
    enlarge(inside_.data(), image_.lattice, strides, whole, used);
  }
}

Lattice Subject::own_lattice() const {
  const auto count = std::count(inside_.begin(), inside_.end(), 1);
  return thin_to(image_.lattice, kWantedProbes / (count + 1));
}

// The squared gradient over the squared pixel, which a smooth field hardly changes.
float Subject::roughness(const Shape& at, std::ptrdiff_t index) const {
  const Shape& shape = image_.lattice.shape;
  const float* pixel = image_.channel(0) + index;
  const std::ptrdiff_t strides[] = {std::ptrdiff_t{shape[1]} * shape[2], shape[2], 1};
  const auto or_own = [&](float other) { return std::isnan(other) ? *pixel : other; };
  float sum = 0;
  for (int a = 0; a < 3; ++a) {
    const float before = or_own(pixel[at[a] > 0 ? -strides[a] : 0]);
    const float after = or_own(pixel[at[a] + 1 < shape[a] ? strides[a] : 0]);
    const float slope = (after - before) / *pixel;
    sum += slope * slope;
  }
  return sum;
}

Probes Subject::probe(const Lattice& lattice) const {
  const Matrix index_from_node =
      image_.lattice.frame_from_index.inverse() * lattice.frame_from_index;
  const Shape& shape = image_.lattice.shape;
  const Point step = index_from_node.col(2).head<3>(), ends = to_point(shape);
  Probes probes;
  std::vector<double> values, roughnesses;
  for (int line = 0; line < lattice.shape[0] * lattice.shape[1]; ++line) {
    const Point first(line / lattice.shape[1], line % lattice.shape[1], 0);
    Point place = map_point(index_from_node, first).array() + 0.5;
    for (int col = 0; col < lattice.shape[2]; ++col, place += step) {
      if (!(place.array() >= 0 && place.array() < ends.array()).all()) continue;
      const Shape at{int(place[0]), int(place[1]), int(place[2])};
      const std::ptrdiff_t index = (std::ptrdiff_t{at[0]} * shape[1] + at[1]) * shape[2] + at[2];
      if (!inside_[index] || !(image_.pixels[index] > 0)) continue;
      probes.all.push_back({line, col, 0, 0, 0});
      values.push_back(image_.pixels[index]);
      roughnesses.push_back(roughness(at, index));
    }
  }
  if (probes.all.size() < kFewestProbes) return {};

  std::vector<double> few, bounds;
  for (std::size_t i = 0; i < values.size(); i += values.size() / 2048 + 1)
    few.push_back(roughnesses[i]);
  for (double s = 1; s < kRoughnessStacks; ++s)
    bounds.push_back(quantile(few, s / kRoughnessStacks));
  const double middle = median(values), smooth = median(few) + kLeastRoughness;
  double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    Probe& probe = probes.all[i];
    probe.value = std::log(float(values[i] / middle));
    total += probe.weight = float(smooth / (smooth + roughnesses[i]));
    for (const double bound : bounds) probe.stack += roughnesses[i] > bound;
  }
  for (Probe& probe : probes.all) probe.weight /= float(total);
  probes.level = std::log(middle * unit_);
  return probes;
}

}  // namespace congeal
