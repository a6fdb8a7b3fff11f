#pragma once

#include <Eigen/Core>
#include <functional>

namespace congeal {

/// Returns its value at the first argument, and puts its gradient in the second.
using Objective = std::function<double(const Eigen::VectorXd&, Eigen::VectorXd&)>;

/// Moves `x` downhill by L-BFGS, until a step gains less than `tolerance`. The objective's Hessian
/// should be near the identity. Returns false if the steps ran out first.
bool minimise(const Objective& objective, Eigen::VectorXd& x, double tolerance);

}  // namespace congeal
