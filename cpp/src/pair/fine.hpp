#pragma once

#include "pair/coarse.hpp"

namespace congeal {

/// Takes a coarse pose down to full resolution on grey levels, and judges it. The result's
/// transform is from the moving image to the reference.
AlignResult finish_pose(const Reference& reference, const Picture& moving, const Coarse& coarse);

}  // namespace congeal
