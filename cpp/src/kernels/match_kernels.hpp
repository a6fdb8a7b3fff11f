// The hot loops of RANSAC. The rules of kernels.hpp hold here too.
#pragma once

#include "kernels/cloud_kernels.hpp"

namespace congeal::kernels {

struct MatchKernels {};

const MatchKernels& matches();

}  // namespace congeal::kernels
