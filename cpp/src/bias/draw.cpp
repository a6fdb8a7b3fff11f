#include "bias/draw.hpp"

#include "core/median.hpp"
#include "image/values.hpp"

namespace congeal {
namespace {

// Outside the mask, a log field goes at most this far beyond its range inside.
constexpr float kOvershoot = 0.1f;
// A field is drawn on at most this many nodes a side, and interpolated from those.
constexpr double kMostNodes = 192;

// A lattice along the frame's axes that holds `pixels`, with nodes about a unit apart.
Lattice canvas_for(const Lattice& pixels) {
  const Point half = middle_of(pixels.shape);
  // The slack keeps the outermost pixels in view, whatever the rounding.
  const Point reach = 1.001 * pixels.frame_from_index.topLeftCorner<3, 3>().cwiseAbs() * half;
  const Point steps = (2 * reach).array().ceil().min(kMostNodes);
  const Point pitch = (steps.array() > 0).select(2 * reach.cwiseQuotient(steps), 1.0);
  return {{int(steps[0]) + 1, int(steps[1]) + 1, int(steps[2]) + 1},
          translation(map_point(pixels.frame_from_index, half) - reach) * scaling(pitch)};
}

}  // namespace

BiasField field_of(const Basis& basis, const Eigen::VectorXd& terms, const Probes& probes,
                   const Matrix& node_from_world) {
  const Eigen::ArrayXf inside = basis.at(probes.all, terms);
  BiasField field;
  field.status = Status::ok;
  field.span = basis.span();
  Matrix::Map(field.node_from_world.data()) = node_from_world;
  field.low = inside.minCoeff() - kOvershoot, field.high = inside.maxCoeff() + kOvershoot;
  field.mean = float(inside.cast<double>().mean());
  field.terms.assign(terms.begin(), terms.end());

  std::vector<double> corrected(probes.all.size());
  for (std::size_t i = 0; i < corrected.size(); ++i) corrected[i] = probes.all[i].value - inside[i];
  field.level = probes.level + field.mean + median(std::move(corrected));
  return field;
}

void draw_field(const BiasField& field, const Grid& grid, float* out) {
  Eigen::Map<Eigen::ArrayXf> drawn(out, grid.size());
  if (field.status != Status::ok) {
    drawn.setOnes();
    return;
  }
  Lattice pixels = lattice_of(grid);
  pixels.frame_from_index = Matrix(field.node_from_world.data()) * pixels.frame_from_index;
  Image canvas =
      Basis(field.span)
          .render(canvas_for(pixels), Eigen::VectorXd::Map(field.terms.data(), field.terms.size()));
  values(canvas) = (values(canvas).max(field.low).min(field.high) - field.mean).exp();
  sample(canvas, 0, canvas.lattice.frame_from_index.inverse() * pixels.frame_from_index,
         pixels.shape, 1, out);
  if (field.scale != 1) drawn *= field.scale;
}

}  // namespace congeal
