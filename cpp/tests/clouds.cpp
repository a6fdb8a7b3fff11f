// The kernels on point sets and the closed-form fit, against brute force and Eigen.
#include "cloud/surface.hpp"
#include "congeal/register.hpp"
#include "expect.hpp"
#include "geometry/fit.hpp"

using namespace congeal;
using namespace congeal::points;

namespace {

Point random_point(int dims) {
  std::uniform_real_distribution<double> uniform(-1, 1);
  return Point::NullaryExpr(
      [&](Eigen::Index a) { return a < 3 - dims ? 0 : uniform(random_bits); });
}

Matrix random_pose(int dims) {
  const Point axis = dims == 3 ? random_point(3).normalized() : Point::UnitX();
  return translation(random_point(dims)) *
         linear_map(Eigen::AngleAxisd(3 * random_point(3)[0], axis).toRotationMatrix());
}

/// Near a sphere, or in 2-D a circle.
Surface random_surface(int size, int dims) {
  Thinned thinned{Coordinates(size), std::vector<int>(size)};
  for (int i = 0; i < size; ++i) {
    const Point point = random_point(dims).normalized() + 0.001 * random_point(dims);
    thinned.points.set(i, point.cast<float>());
  }
  return {thinned, 1};
}

void check_nearest(int size, int dims, double limit, Job& job) {
  const Surface target = random_surface(size, dims), queries = random_surface(203, dims);
  const Matrix pose = random_pose(dims);
  Nearest found;
  target.search(queries.points(), pose, limit, found, job);
  double worst = 0;
  for (int i = 0; i < queries.size(); ++i) {
    const Point query = map_point(pose, queries.points().point(i));
    const auto distance = [&](int j) {
      return j < 0 ? limit : (target.points().point(j) - query).norm();
    };
    double least = limit;
    for (int j = 0; j < size; ++j) least = std::min(least, distance(j));
    worst = std::max({worst, std::abs(distance(found.indices[i]) - least),
                      std::abs(std::sqrt(found.squares[i]) - least)});
  }
  expect_below(worst, 1e-5, "the nearest point");
}

void check_planes(int size, int dims, double radius, Job& job) {
  Surface surface = random_surface(size, dims);
  surface.fit_planes(dims, radius, job);
  double worst_reach = 0, worst_normal = 0;
  for (int i = 0; i < size; ++i) {
    std::vector<double> distances;
    Point sum = Point::Zero();
    Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
    double count = 0;
    for (int j = 0; j < size; ++j) {
      const Point offset = surface.points().point(j) - surface.points().point(i);
      distances.push_back(offset.norm());
      if (offset.norm() < surface.reach[i])
        ++count, sum += offset, scatter += offset * offset.transpose();
    }
    std::sort(distances.begin(), distances.end());
    const double reach = std::max(radius, distances[kernels::fewest_neighbours(dims) - 1]);
    worst_reach = std::max(worst_reach, std::abs(surface.reach[i] / reach - 1));

    scatter -= sum * sum.transpose() / count;
    if (dims == 2) scatter(0, 0) = scatter.trace();
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> axes(scatter);
    if (axes.eigenvalues()[0] > axes.eigenvalues()[1] / 2) continue;  // No normal stands out.
    worst_normal =
        std::max(worst_normal, axes.eigenvectors().col(0).cross(surface.normals.point(i)).norm());
  }
  expect_below(worst_reach, 1e-3, "the reach of a neighbourhood");
  expect_below(worst_normal, 0.01, "a normal");
}

void check_fit(points::Model model, int dims, double mirror) {
  Eigen::MatrixXd from(3, 9), to(3, 9);
  const Matrix pose = random_pose(dims) * scaling(Point(1, 1.3, mirror * 1.3));
  PairSums sums;
  for (int i = 0; i < from.cols(); ++i) {
    from.col(i) = random_point(dims);
    to.col(i) = map_point(pose, from.col(i)) + 0.2 * random_point(dims);
    sums.add(from.col(i), to.col(i));
  }
  const auto error = [&](const Matrix& fit) {
    double sum = 0;
    for (int i = 0; i < from.cols(); ++i)
      sum += (map_point(fit, from.col(i)) - to.col(i)).squaredNorm();
    return sum;
  };
  const Matrix fit = sums.fit(model, dims);
  expect(fit.determinant() > 0, "a fit is no mirror image");
  expect(sums.fits_within(error(fit) + 1e-6, model, dims), "the least error is within reach");
  for (const double share : {0.0, 0.5, 1.0})
    expect(!sums.fits_within(share * error(fit) - 1e-6, model, dims), "no less is");

  // About the origin, the best rotation is the rigid fit of the pairs and their opposites.
  Eigen::MatrixXd a = from.bottomRows(dims), b = to.bottomRows(dims);
  if (model == points::Model::rotation) {
    a = (Eigen::MatrixXd(dims, 18) << a, -a).finished();
    b = (Eigen::MatrixXd(dims, 18) << b, -b).finished();
  }
  Matrix expected = translation((to - from).rowwise().mean());
  if (model != points::Model::translation)
    expected.bottomRightCorner(dims + 1, dims + 1) =
        Eigen::umeyama(a, b, model == points::Model::similarity);
  expect_below(std::abs(error(fit) - error(expected)), 1e-6, "the fit");
}

void check_models_that_need_matches() {
  const double corners[] = {0, 0, 1, 0, 0, 2};
  RegisterOptions options;
  options.model = points::Model::affine;
  try {
    register_points({corners, 3, 2}, {corners, 3, 2}, options);
    expect(false, "register refuses an affine map");
  } catch (const std::invalid_argument&) {
  }
}

}  // namespace

int main() {
  Job job(kOneThread);
  for (const int dims : {2, 3}) {
    for (const int size : {1, 15, 33, 1500}) {
      for (const double limit : {0.1, 100.0}) check_nearest(size, dims, limit, job);
    }
    for (const int size : {9, 47, 1100}) {
      for (const double radius : {0.0, 0.15}) check_planes(size, dims, radius, job);
    }
    for (int k = 0; k < 80; ++k) check_fit(points::Model(k % 4), dims, k < 40 ? 1 : -1);
  }
  check_models_that_need_matches();
  return failures > 0;
}
