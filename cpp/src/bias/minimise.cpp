#include "bias/minimise.hpp"

#include <cmath>
#include <deque>

namespace congeal {
namespace {

constexpr int kMostSteps = 200, kMostShortenings = 8;
constexpr std::size_t kMemory = 10;

/// A step, and the change of gradient over it.
struct Secant {
  Eigen::VectorXd step, change;
  double curvature;
};

// The two-loop recursion: the gradient times the inverse Hessian that the secants imply.
Eigen::VectorXd newton_step(const std::deque<Secant>& secants, Eigen::VectorXd step) {
  double shares[kMemory];
  for (std::size_t i = secants.size(); i-- > 0;) {
    shares[i] = secants[i].step.dot(step) / secants[i].curvature;
    step -= shares[i] * secants[i].change;
  }
  if (!secants.empty()) step *= secants.back().curvature / secants.back().change.squaredNorm();
  for (std::size_t i = 0; i < secants.size(); ++i) {
    step += (shares[i] - secants[i].change.dot(step) / secants[i].curvature) * secants[i].step;
  }
  return -step;
}

}  // namespace

bool minimise(const Objective& objective, Eigen::VectorXd& x, double tolerance) {
  Eigen::VectorXd gradient, next_gradient;
  double value = objective(x, gradient);
  std::deque<Secant> secants;
  for (int turn = 0; turn < kMostSteps; ++turn) {
    Eigen::VectorXd step = newton_step(secants, gradient);
    double next = objective(x + step, next_gradient);
    for (int shortened = 0; !(next <= value); ++shortened) {
      if (shortened == kMostShortenings) return std::isfinite(next);
      step /= 3;
      next = objective(x + step, next_gradient);
    }
    x += step;
    const double curvature = step.dot(next_gradient - gradient);
    // Where the objective curves down, a small gain is no sign of a minimum.
    if (value - next <= tolerance && curvature >= 0) return true;
    if (curvature > 0) {
      if (secants.size() == kMemory) secants.pop_front();
      secants.push_back({step, next_gradient - gradient, curvature});
    }
    value = next;
    gradient.swap(next_gradient);
  }
  return false;
}

}  // namespace congeal
