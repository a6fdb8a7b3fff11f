#pragma once

#include "solve/samples.hpp"

namespace congeal {

/// How many samples a level needs: a share of what the coarser level covered, and no fewer than
/// `fewest`.
struct Budget {
  double share, fewest;
  /// Whether a large box is to be cut into bands, so that they can be staggered.
  bool banded = false;
};

/// The samples of a finer `level`, of which `wanted` is the whole: only where there is
/// `information` (an array over the `coarser` samples), and no more than the budget.
Samples focus(const Samples& coarser, const float* information, Budget needs, int level,
              const Image& wanted);

}  // namespace congeal
