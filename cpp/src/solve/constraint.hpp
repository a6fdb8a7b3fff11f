#pragma once

#include "solve/table.hpp"

namespace congeal {

/// How far a template's detail pins down a pose, once the template's own noise, which looks like
/// detail, is taken out.
struct Constraint {
  /// The inverse of the Hessian without that noise.
  Hessian covariance;
  /// The share of the detail that is not noise: over all directions, and along the weakest.
  double signal = 0, weakest_signal = 0;
  /// The information along the weakest direction, as a share of that along the strongest.
  double conditioning = 0;

  /// `noise` is the Hessian of a table of the noise alone.
  Constraint(const Table& table, const Hessian& noise);
};

}  // namespace congeal
