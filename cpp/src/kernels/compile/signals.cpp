// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/traces.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const SignalKernels signals;
const SignalKernels signals{interpolate, shift<float>, shift<double>, centre,  zero_missing, dot,
                            add_known,   add_products, sum_overlay,   misfits, sum_runs};

}  // namespace congeal::kernels::CONGEAL_ISA
