// Checks of what Python cannot reach: laws of the transform families, the Jacobian against finite
// differences, and pyramids made in pieces against those made whole.
#include <cmath>

#include "expect.hpp"
#include "geometry/poses.hpp"
#include "image/filter.hpp"
#include "image/pyramid.hpp"
#include "solve/table.hpp"

using namespace congeal;

namespace {

Parameters random_parameters(const Family& family, double size) {
  std::uniform_real_distribution<double> uniform(-size, size);
  return Parameters::NullaryExpr(family.size(), [&] { return uniform(random_bits); });
}

void check_laws(const Family& family) {
  const Parameters p = random_parameters(family, 0.3), small = random_parameters(family, 1e-5);
  expect_below((family.exp(p) * family.exp(-p) - Matrix::Identity()).norm(), 1e-11, "inverse");
  expect_below((family.exp(p) * family.exp(p) - family.exp(2 * p)).norm(), 1e-11, "doubling");
  expect_below((family.deviation(family.exp(small)) - small).norm(), 1e-8, "deviation is a log");

  const Point corner(family.dims() - 2, 1, 1);
  // A set's mean pose does not depend on the frame that it is given in.
  std::vector<Matrix> poses(7), moved;
  for (Matrix& pose : poses)
    moved.push_back((pose = family.exp(random_parameters(family, 0.1))) * family.exp(p));
  for (auto* set : {&poses, &moved}) {
    for (int round = 0; round < 30; ++round) {
      PoseSum sum;
      for (const Matrix& pose : *set) sum.add(pose, family.dims());
      for (Matrix& pose : *set) pose *= sum.centring(family);
    }
  }
  expect_below((map_point(poses[0], corner) - map_point(moved[0], corner)).norm(), 1e-8, "gauge");
}

void check_jacobian(const Family& family) {
  const Shape shape{family.dims() == 3 ? 12 : 1, 20, 32};
  const Point scale(family.dims() == 3 ? 0.1 : 1, 0.07, 0.05);
  const Lattice lattice{shape, scaling(scale) * translation((Point::Ones() - to_point(shape)) / 2)};
  const auto scene = [](const Point& p) {  // Quadratic, so that central differences are exact.
    return p.squaredNorm() + p[0] * p[2] - 2 * p[1] * p[2] + p[1];
  };
  const auto place = [&](int i) {
    return map_point(lattice.frame_from_index, Point(i / 32 / 20, i / 32 % 20, i % 32));
  };
  const Samples samples(0, 0.05, Image(lattice, 0, false));
  Table table(samples, family, 1, {});
  for (int i = 0; i < samples.size(); ++i)
    table.mean[i] = float(scene(place(i))), table.weight[i] = 1;
  const Execution execution;
  Job job(execution);
  table.differentiate(job);

  double worst = 0, used = 0;
  const kernels::Columns columns = table.columns(0, 0);
  for (int k = 0; k < family.size(); ++k) {
    const Matrix nudge = family.exp(Parameters::Unit(family.size(), k) * 1e-7);
    for (int i = 0; i < samples.size(); ++i) {
      const double slope = (scene(map_point(nudge, place(i))) - scene(place(i))) / 1e-7;
      worst =
          std::max(worst, table.weight[i] * std::abs(slope - columns.data[k * columns.stride + i]));
      used += table.weight[i];
    }
  }
  expect_below(worst, 1e-4, "Jacobian");
  expect_below(1 - used / family.size() / samples.size(), 0.3, "share of samples on the rim");
}

void check_pyramid(const Grid& grid) {
  std::vector<float> pixels(grid.size());
  for (float& pixel : pixels) pixel = random_bits() % 20 ? float(random_bits() % 256) : NAN;
  const Pyramid pyramid({pixels.data(), grid}, {}, Matrix::Identity(), {Tone{}}, 1, 4);
  for (int level = 1; level < 4; ++level) {
    const Image whole = reduce(pyramid.read(0), 1 << level);
    const Shape& shape = whole.lattice.shape;
    const Box box{{shape[0] / 3, shape[1] / 3, 0},
                  {shape[0] - shape[0] / 3, shape[1] / 2, shape[2] - 3}};
    const Image part = pyramid.read(level, box),
                expected = read(whole.view(), {}, whole.lattice, box, {Tone{}});
    double worst = 0;
    for (std::ptrdiff_t i = 0; i < part.size(); ++i) {
      const bool same_gaps = std::isnan(part.pixels[i]) == std::isnan(expected.pixels[i]);
      worst =
          std::fmax(worst, same_gaps ? std::abs(part.pixels[i] - expected.pixels[i]) : HUGE_VAL);
    }
    expect_below(worst, 1e-3, "a box of a pyramid");
  }
}

}  // namespace

int main() {
  for (const int dims : {2, 3}) {
    for (int model = 0; model <= int(dims == 2 ? Model::homography : Model::affine); ++model) {
      check_laws(Family(Model(model), dims));
      check_jacobian(Family(Model(model), dims));
    }
  }
  check_pyramid(Grid(1301, 1100));
  check_pyramid(Grid(101, 90, 121));
  return failures;
}
