// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/pair_sums.hpp"
#include "kernels/screen.hpp"
#include "kernels/support.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const MatchKernels matches;
const MatchKernels matches{screen, support, inliers, moments, sum_pairs};

}  // namespace congeal::kernels::CONGEAL_ISA
