#pragma once

#include "congeal/congeal.hpp"
#include "solve/frame.hpp"

namespace congeal {

/// Checks the items and the options, and returns the template's frame.
Frame template_frame(const std::vector<ImageView>& items, const CongealOptions& options);

}  // namespace congeal
