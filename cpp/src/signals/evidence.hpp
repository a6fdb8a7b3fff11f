// Whether the trials share anything. Noise can always be aligned so that it seems to, so both tests
// are made before any alignment.
#pragma once

#include <optional>

#include "core/parallel.hpp"
#include "signals/sheet.hpp"

namespace congeal::signals {

/// How far the trials' mean exceeds what their differences would give by chance, in standard
/// deviations: the most of that as they are and, unless that is `enough`, whitened in two ways.
double mean_evidence(const Set& set, int quarter, double enough, Job& job);

/// If single trials resemble one of their number beyond chance, each one's lag behind the mean of
/// them. This finds events whose lags are so spread that they cancel in the mean.
std::optional<std::vector<double>> lags_by_example(const Set& set, double reach, int least_step,
                                                   Job& job);

}  // namespace congeal::signals
