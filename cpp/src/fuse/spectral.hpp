#pragma once

#include "fuse/stack.hpp"

namespace congeal {

/// Removes noise from the mean, which must have no missing pixel, at each frequency and place.
/// `variance` is that of `merged`.
void filter_spectra(Merged& merged, const Image& variance, Job& job);

}  // namespace congeal
