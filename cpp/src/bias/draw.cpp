#include "bias/draw.hpp"

#include "core/median.hpp"

namespace congeal {
namespace {

// Outside the mask, a log field goes at most this far beyond its range inside.
constexpr float kOvershoot = 0.1f;
// A field is drawn on at most this many nodes a side, and interpolated from those.
constexpr double kMostNodes = 192;

// A lattice along the frame's axes that holds `pixels`, with nodes about a unit apart.
Lattice canvas_for(const Lattice& pixels) {
  const Point half = (to_point(pixels.shape) - Point::Ones()) / 2;
  // The slack keeps the outermost pixels in view, whatever the rounding.
  const Point reach = 1.001 * pixels.frame_from_index.topLeftCorner<3, 3>().cwiseAbs() * half;
  const Point steps = (2 * reach).array().ceil().min(kMostNodes);
  const Point pitch = (steps.array() > 0).select(2 * reach.cwiseQuotient(steps), 1.0);
  return {{int(steps[0]) + 1, int(steps[1]) + 1, int(steps[2]) + 1},
          translation(map_point(pixels.frame_from_index, half) - reach) * scaling(pitch)};
}

}  // namespace

double draw_field(const Basis& basis, const Eigen::VectorXd& terms, const Probes& probes,
                  const Lattice& pixels, float* out) {
  const Eigen::ArrayXf inside = basis.at(probes.all, terms);
  const auto mean = float(inside.cast<double>().mean());
  const float low = inside.minCoeff() - kOvershoot, high = inside.maxCoeff() + kOvershoot;
  Image field = basis.render(canvas_for(pixels), terms);
  Eigen::Map<Eigen::ArrayXf> values(field.channel(0), field.size());
  values = (values.max(low).min(high) - mean).exp();
  sample(field, 0, field.lattice.frame_from_index.inverse() * pixels.frame_from_index, pixels.shape,
         1, out);

  std::vector<double> corrected(probes.all.size());
  for (std::size_t i = 0; i < corrected.size(); ++i) corrected[i] = probes.all[i].value - inside[i];
  return probes.level + mean + median(std::move(corrected));
}

}  // namespace congeal
