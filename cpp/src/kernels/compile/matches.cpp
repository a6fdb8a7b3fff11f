// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/match_kernels.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const MatchKernels matches;
const MatchKernels matches{};

}  // namespace congeal::kernels::CONGEAL_ISA
