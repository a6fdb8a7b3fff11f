#pragma once

#include <vector>

#include "bias/basis.hpp"
#include "core/parallel.hpp"

namespace congeal {

struct BiasFit {
  /// A column for each item: the terms of its log field.
  Eigen::MatrixXd coefficients;
  bool converged = false;
};

/// Minimises the entropy of the stacks plus the cost of bending the fields. With several items,
/// their log fields sum to zero.
BiasFit fit_fields(const std::vector<Probes>& items, int stacks, const Basis& basis,
                   double stiffness, Job& job);

}  // namespace congeal
