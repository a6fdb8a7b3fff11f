// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/histograms.hpp"
#include "kernels/keypoints.hpp"
#include "kernels/outliers.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const FeatureKernels features;
const FeatureKernels features{orient,     share_out, assign,  blobness, peaks,
                              directions, describe,  nearest, outliers};

}  // namespace congeal::kernels::CONGEAL_ISA
