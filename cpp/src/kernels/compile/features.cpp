// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/histograms.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const FeatureKernels features;
const FeatureKernels features{orient, share_out, assign};

}  // namespace congeal::kernels::CONGEAL_ISA
