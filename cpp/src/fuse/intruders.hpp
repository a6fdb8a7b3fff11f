#pragma once

#include "fuse/suspects.hpp"

namespace congeal {

/// Some pixels of one of the caller's frames.
struct Rejected {
  std::size_t frame;
  std::vector<std::ptrdiff_t> pixels;
};

/// The regions in which a layer shows something of its own. `roughness` is that of its residuals.
std::vector<Rejected> find_intruders(const Stack& stack, const Image& roughness,
                                     Tolerance tolerance, Job& job);

}  // namespace congeal
