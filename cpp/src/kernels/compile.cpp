// Compiled once for each instruction set, with CONGEAL_ISA as its name.
#include "kernels/convolve.hpp"
#include "kernels/filter.hpp"
#include "kernels/least_squares.hpp"
#include "kernels/pixels.hpp"
#include "kernels/resample.hpp"
#include "kernels/stacks.hpp"

#define CONGEAL_QUOTE(name) #name
#define CONGEAL_NAME(name) CONGEAL_QUOTE(name)

namespace congeal::kernels {

extern const Kernels CONGEAL_ISA;
const Kernels CONGEAL_ISA{
    CONGEAL_NAME(CONGEAL_ISA),
    resample,
    range,
    convert,
    copy,
    interleave,
    add_pixels,
    filter,
    band_pass,
    normalise,
    add_samples,
    pool_stacks,
    fit_stacks,
    steepest_descent,
    gram,
    project,
    compare_detail,
    convolve,
    correlate,
};

}  // namespace congeal::kernels
