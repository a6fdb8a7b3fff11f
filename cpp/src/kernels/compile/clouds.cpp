// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/compatible.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const CloudKernels clouds;
const CloudKernels clouds{compatible};

}  // namespace congeal::kernels::CONGEAL_ISA
