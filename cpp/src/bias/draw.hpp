#pragma once

#include "bias/basis.hpp"

namespace congeal {

/// Writes an item's field, of geometric mean 1 at its probes, and returns the logarithm of its
/// corrected median. `pixels` is the item's grid, in the indices of the probes' lattice.
double draw_field(const Basis& basis, const Eigen::VectorXd& terms, const Probes& probes,
                  const Lattice& pixels, float* out);

}  // namespace congeal
