// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/convolve.hpp"
#include "kernels/filter.hpp"
#include "kernels/least_squares.hpp"
#include "kernels/pixels.hpp"
#include "kernels/resample.hpp"
#include "kernels/stacks.hpp"

namespace congeal::kernels::CONGEAL_ISA {

extern const Kernels images;
const Kernels images{
    resample,         range,     convert,   copy,           interleave,  add_pixels,
    filter,           band_pass, normalise, add_samples,    pool_stacks, fit_stacks,
    steepest_descent, gram,      project,   compare_detail, convolve,    correlate,
};

}  // namespace congeal::kernels::CONGEAL_ISA
