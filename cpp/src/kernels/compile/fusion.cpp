// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/averages.hpp"
#include "kernels/shrink.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const FusionKernels fusion;
const FusionKernels fusion{add_frame,    add_power,     threshold_block,
                           filter_group, average_alike, relax};

}  // namespace congeal::kernels::CONGEAL_ISA
