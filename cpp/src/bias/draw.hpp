#pragma once

#include "bias/basis.hpp"

namespace congeal {

/// The field with these terms that has a geometric mean of 1 at the probes.
BiasField field_of(const Basis& basis, const Eigen::VectorXd& terms, const Probes& probes,
                   const Matrix& node_from_world);

/// Writes a field on an item's grid; 1 everywhere unless it is ok.
void draw_field(const BiasField& field, const Grid& grid, float* out);

}  // namespace congeal
