// Horn (1987): the best rotation is the top eigenvector, as a quaternion, of a 4 x 4 matrix. Its
// eigenvalue comes from Newton's method on the characteristic polynomial (Theobald 2005).
#include "geometry/fit.hpp"

namespace congeal::points {
namespace {

Eigen::Matrix4d horn_matrix(const Eigen::Matrix3d& s) {
  const Point twist(s(1, 2) - s(2, 1), s(2, 0) - s(0, 2), s(0, 1) - s(1, 0));
  Eigen::Matrix4d horn;
  horn << s.trace(), twist.transpose(), twist,
      s + s.transpose() - s.trace() * Eigen::Matrix3d::Identity();
  return horn;
}

/// The greatest sum of target . R source over rotations R, which is at most `above`.
double best_agreement(const Eigen::Matrix3d& s, double above, int dims) {
  if (dims == 2) return std::hypot(s.trace(), s(1, 2) - s(2, 1));
  const double c2 = -2 * s.squaredNorm(), c1 = -8 * s.determinant();
  const double c0 = horn_matrix(s).determinant();
  double root = std::min(above, std::sqrt(-1.5 * c2));
  for (int i = 0; i < 50; ++i) {
    const double square = root * root;
    const double step =
        ((square + c2) * square + c1 * root + c0) / ((4 * square + 2 * c2) * root + c1);
    if (!(step > 1e-14 * root && step < root)) break;
    root -= step;
  }
  return root;
}

Eigen::Matrix3d best_rotation(const Eigen::Matrix3d& s, double agreement, int dims) {
  if (!(agreement > 0)) return Eigen::Matrix3d::Identity();
  if (dims == 2) {
    const double cosine = s.trace() / agreement, sine = (s(1, 2) - s(2, 1)) / agreement;
    return (Eigen::Matrix3d() << 1, 0, 0, 0, cosine, -sine, 0, sine, cosine).finished();
  }
  // Just above the top eigenvalue, the inverse is all but the projection onto its eigenvector.
  const Eigen::Matrix4d horn = horn_matrix(s / agreement);
  const Eigen::Matrix4d inverse = ((1 + 1e-9) * Eigen::Matrix4d::Identity() - horn).inverse();
  int column;
  inverse.diagonal().maxCoeff(&column);
  Eigen::Vector4d q = (inverse * inverse.col(column)).normalized();
  // Nearly collinear points make that eigenvalue a double one, and the inverse noise.
  if (!((horn * q - q).squaredNorm() < 1e-22)) {
    q = Eigen::SelfAdjointEigenSolver<Eigen::Matrix4d>(horn).eigenvectors().col(3);
  }
  return Eigen::Quaterniond(q[0], q[1], q[2], q[3]).toRotationMatrix();
}

}  // namespace

struct PairSums::Centred {
  Point source, target;
  double source_squares, target_squares;
  Eigen::Matrix3d products;

  double agreement(int dims) const {
    return best_agreement(products, (source_squares + target_squares) / 2, dims);
  }
};

PairSums::Centred PairSums::centred(Model model) const {
  const double share = model == Model::rotation || weight_ == 0 ? 0 : 1 / weight_;
  return {share * sources_, share * targets_, source_squares_ - share * sources_.squaredNorm(),
          target_squares_ - share * targets_.squaredNorm(),
          products_ - share * sources_ * targets_.transpose()};
}

Matrix PairSums::fit(Model model, int dims) const {
  const Centred sums = centred(model);
  Eigen::Matrix3d linear = Eigen::Matrix3d::Identity();
  if (model != Model::translation) {
    const double agreement = sums.agreement(dims);
    linear = best_rotation(sums.products, agreement, dims);
    if (model == Model::similarity && agreement > 0 && sums.source_squares > 0) {
      linear.bottomRows(dims) *= agreement / sums.source_squares;
    }
  }
  Matrix pose = linear_map(linear);
  pose.topRightCorner<3, 1>() = sums.target - linear * sums.source;
  return pose;
}

double PairSums::least_error(Model model, int dims) const {
  const Centred sums = centred(model);
  const double agreement =
      model == Model::translation ? sums.products.trace() : sums.agreement(dims);
  const double scale =
      model == Model::similarity && sums.source_squares > 0 ? agreement / sums.source_squares : 1;
  return std::max(0.0, scale * (scale * sums.source_squares - 2 * agreement) + sums.target_squares);
}

}  // namespace congeal::points
