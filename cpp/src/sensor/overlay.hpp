#pragma once

#include <cstdint>

#include "sensor/reel.hpp"

namespace congeal {

/// A mask that is 0 around a time stamp or scale bar burnt into 2-D frames; empty if there is none.
std::vector<std::uint8_t> beside_overlay(const Reel& reel);

}  // namespace congeal
