#include "recognise/density.hpp"

#include <cmath>

namespace congeal::recognise {
namespace {

// More kernels than this cost time, and change next to nothing.
constexpr int kMostPairs = 64;
// The guess counts as this many members.
constexpr double kGuessWeight = 10;

double uniform(Random& random) { return std::ldexp(double(random.next() >> 11) + 0.5, -53); }

double normal(Random& random) {  // Box and Muller's method.
  const double radius = std::sqrt(-2 * std::log(uniform(random)));
  return radius * std::cos(2 * double(EIGEN_PI) * uniform(random));
}

}  // namespace

TransformDensity::TransformDensity(const std::vector<Vector>& members, const Vector& guess) {
  const int count = int(members.size()), pairs = count < 2 ? 0 : std::min(count, kMostPairs);
  // Either of two members may be the example, so the differences come in opposite pairs.
  centres_.setZero(6, std::max(2 * pairs, 1));
  Random random(0);
  for (int k = 0; k < pairs; ++k) {
    const int first = int(std::int64_t{k} * count / pairs);
    const int second = (first + 1 + random.below(count - 1)) % count;
    centres_.col(2 * k) = members[first] - members[second];
    centres_.col(2 * k + 1) = members[second] - members[first];
  }
  variance_ = kGuessWeight * guess.cwiseAbs2();
  for (const Vector& member : members) variance_ += 2 * member.cwiseAbs2();
  variance_ /= count + kGuessWeight;
  // Scott's rule gives the kernels this share of the variance, and the centres keep the rest.
  const double share = std::pow(double(centres_.cols()), -2.0 / (6 + 4));
  width_ = (share * variance_).cwiseSqrt();
  for (int p = 0; p < 6; ++p) {
    const double spread = centres_.row(p).squaredNorm() / double(centres_.cols());
    if (spread > 0) centres_.row(p) *= std::sqrt((1 - share) / share / spread);
  }
}

double TransformDensity::surprise(const Vector& parameters) const {
  const Vector at = parameters.cwiseQuotient(width_);
  const Eigen::ArrayXd squares = (centres_.colwise() - at).colwise().squaredNorm() / 2;
  const double least = squares.minCoeff();
  return least - std::log((least - squares).exp().mean());
}

TransformDensity::Vector TransformDensity::draw(Random& random) const {
  Vector drawn = centres_.col(random.below(int(centres_.cols())));
  for (double& value : drawn) value += normal(random);
  return drawn.cwiseProduct(width_);
}

}  // namespace congeal::recognise
