#pragma once

#include <optional>

#include "signals/settle.hpp"

namespace congeal::signals {

/// Finds a start, then fits the trials under filters that are chosen anew as they come together.
/// The estimates begin as the identity. Returns the smoothing that was used last, or nothing if the
/// trials share nothing.
std::optional<double> align(const Set& samples, const Settings& settings,
                            std::vector<Estimate>& estimates, Job& job);

}  // namespace congeal::signals
