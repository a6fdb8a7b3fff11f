#pragma once

#include <optional>

#include "core/parallel.hpp"
#include "signals/sheet.hpp"

namespace congeal::signals {

/// If single trials resemble one of their number beyond chance, each one's lag behind the mean of
/// them. This finds events whose lags are so spread that they cancel in the mean.
std::optional<std::vector<double>> lags_by_example(const Set& set, double reach, int least_step,
                                                   Job& job);

}  // namespace congeal::signals
