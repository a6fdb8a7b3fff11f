// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/compatible.hpp"
#include "kernels/descriptors.hpp"
#include "kernels/linearise.hpp"
#include "kernels/planes.hpp"
#include "kernels/search.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const CloudKernels clouds;
const CloudKernels clouds{nearest,    fit_planes,   linearise, describe,
                          most_alike, count_common, compatible};

}  // namespace congeal::kernels::CONGEAL_ISA
