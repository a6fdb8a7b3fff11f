#include "cloud/pairing.hpp"

#include "core/median.hpp"

namespace congeal::points {
namespace {

/// The mean and spread of the points, strays left out.
Pivot body_of(const Surface& surface) {
  const Coordinates& points = surface.points();
  std::vector<float> squares(points.size());
  for (int i = 0; i < points.size(); ++i) squares[i] = points[i].squaredNorm();
  const double farthest = 100 * rough_quantile(squares.data(), points.size(), 0.5);
  Point sum = Point::Zero();
  double count = 0, sum_of_squares = 0;
  for (int i = 0; i < points.size(); ++i) {
    if (squares[i] <= farthest) sum += points.point(i), sum_of_squares += squares[i], ++count;
  }
  const Point mean = sum / count;
  return {mean, std::sqrt(std::max(sum_of_squares / count - mean.squaredNorm(), 1.0))};
}

}  // namespace

Pairing::Pairing(const Cloud& source_cloud, const Cloud& target_cloud, Model what, unsigned lock,
                 int skip)
    : model(what),
      free(free_parameters(what, source_cloud.dims, lock)),
      source_(source_cloud),
      target_(target_cloud),
      skip_(skip),
      body_(body_of(source(0))) {}

int Pairing::levels() const {
  return std::min(int(source_.levels.size()), int(target_.levels.size()) - skip_);
}

int Pairing::level_with(int in_2d, int in_3d) const {
  int level = levels() - 1;
  while (level > 0 && size(level) < (dims() == 2 ? in_2d : in_3d)) --level;
  return level;
}

Matrix Pairing::to_working(const Matrix& given) const {
  Matrix pose = given;
  pose.topLeftCorner<3, 3>().bottomRows(dims()) *= source_.placement.unit / unit();
  pose.topRightCorner<3, 1>() =
      target_.placement.to_working(map_point(given, source_.placement.origin));
  return pose;
}

Matrix Pairing::to_given(const Matrix& working) const {
  Matrix pose = working;
  auto linear = pose.topLeftCorner<3, 3>();
  linear.bottomRows(dims()) *= unit() / source_.placement.unit;
  pose.topRightCorner<3, 1>() = unit() * working.topRightCorner<3, 1>() +
                                (target_.placement.origin - linear * source_.placement.origin);
  if (model == Model::rotation) pose.topRightCorner<3, 1>().setZero();
  return pose;
}

Matrix Pairing::allowed(const Matrix& pose) const {
  if (model == Model::translation) return translation(map_point(pose, body_.centre) - body_.centre);
  return model == Model::rotation ? to_working(to_given(pose)) : pose;
}

Pivot Pairing::pivot(const Matrix& pose) const {
  const Point centre = map_point(pose, body_.centre);
  const double radius = scale_of(pose) * body_.radius;
  if (model != Model::rotation) return {centre, radius};
  const Point origin = target_.placement.to_working(Point::Zero());
  return {origin, std::hypot(radius, (centre - origin).norm())};
}

Registration Pairing::report(const Matrix& pose, const Curvature& curvature, double tolerance,
                             Job& job) const {
  Registration result;
  result.transform = to_transform(to_given(pose), dims());
  result.tolerance = tolerance > 0 ? tolerance : 2 * unit() * target(0).voxel;
  result.voxel_size = source_.merged ? unit() * target(0).voxel : 0;

  // Rows, not the voxels' means, so that the caller can check every figure.
  const Surface& fixed = target_.levels[0];
  const double limit = result.tolerance / unit();
  Nearest found;
  fixed.search(source_.samples, pose, limit, found, job);
  const Eigen::Matrix3f linear = pose.topLeftCorner<3, 3>().cast<float>();
  const Vector shift = pose.topRightCorner<3, 1>().cast<float>();
  double sum = 0;
  result.correspondences.reserve(source(0).size());
  for (const int i : source(0).in_row_order()) {
    const int j = found.indices[i];
    if (j < 0) continue;
    const float square = (linear * source_.samples[i] + shift - target_.samples[j]).squaredNorm();
    if (square > 0.999 * limit * limit) continue;  // Well inside, whatever the rounding.
    result.correspondences.push_back({source(0).rows[i], fixed.rows[j]});
    sum += square;
  }
  const auto count = double(result.correspondences.size());
  result.overlap = count / source(0).size();
  if (count > 0) result.rmse = unit() * std::sqrt(sum / count);

  const std::vector<int> shown = free_parameters(std::max(model, Model::rigid), dims());
  const auto length = [&](int k) { return k < 3 ? 1 : unit(); };
  for (const int a : shown) {
    for (const int b : shown) result.information.push_back(curvature(a, b) * length(a) * length(b));
  }
  const Point centre = target_.placement.origin + unit() * pivot(pose).centre;
  result.center.assign(centre.data() + 3 - dims(), centre.data() + 3);
  return result;
}

}  // namespace congeal::points
