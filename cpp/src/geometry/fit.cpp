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

/// The characteristic polynomial of that matrix, which has no cubic term and only real roots.
struct Quartic {
  explicit Quartic(const Eigen::Matrix3d& s)
      : c2(-2 * s.squaredNorm()), c1(-8 * s.determinant()), c0(-c2 * c2 / 4) {
    // Plus twice the squared norm of s' s.
    for (int a = 0; a < 3; ++a) {
      for (int b = a; b < 3; ++b) {
        const double product = s(0, a) * s(0, b) + s(1, a) * s(1, b) + s(2, a) * s(2, b);
        c0 += (a == b ? 2 : 4) * product * product;
      }
    }
  }

  double value(double x) const { return ((x * x + c2) * x + c1) * x + c0; }
  double slope(double x) const { return (4 * x * x + 2 * c2) * x + c1; }
  /// Past the last root, and only there, it and all its derivatives are positive.
  bool is_past_roots(double x) const {
    constexpr double kRounding = 1e-14;
    return x > 0 && 6 * x * x + c2 > 0 && slope(x) > 0 && value(x) >= kRounding * x * x * x * x;
  }

  double c2, c1, c0;
};

/// The greatest sum of target . R source over rotations R, which is at most `above`.
double best_agreement(const Eigen::Matrix3d& s, double above, int dims) {
  if (dims == 2) return std::hypot(s.trace(), s(1, 2) - s(2, 1));
  const Quartic quartic(s);
  double root = std::min(above, std::sqrt(-1.5 * quartic.c2));
  for (int i = 0; i < 50; ++i) {
    const double step = quartic.value(root) / quartic.slope(root);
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

PairSums::PairSums(const PairProducts& sums)
    : weight_(sums(0, 0)),
      source_squares_(sums.block<3, 3>(1, 1).trace()),
      target_squares_(sums.block<3, 3>(4, 4).trace()),
      sources_(sums.block<3, 1>(1, 0)),
      targets_(sums.block<3, 1>(4, 0)),
      products_(sums.block<3, 3>(1, 4)) {}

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

bool PairSums::fits_within(double bound, Model model, int dims) const {
  const Centred sums = centred(model);
  // The agreement at which the error would be the bound.
  const double needed =
      model == Model::similarity && sums.source_squares > 0
          ? std::sqrt(std::max(sums.target_squares - bound, 0.0) * sums.source_squares)
          : (sums.source_squares + sums.target_squares - bound) / 2;
  if (model == Model::translation) return sums.products.trace() >= needed;
  return dims == 2 ? sums.agreement(dims) >= needed : !Quartic(sums.products).is_past_roots(needed);
}

}  // namespace congeal::points
