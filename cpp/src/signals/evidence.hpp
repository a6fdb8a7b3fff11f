// Whether the trials share anything. Noise can always be aligned so that it seems to, so tests
// are made before any alignment.
#pragma once

#include "core/parallel.hpp"
#include "signals/sheet.hpp"

namespace congeal::signals {

/// Bartlett's variance of the correlation of unrelated signals like these, measured with one of
/// them turned round.
double chance_variance(const Sheet& a, const Sheet& b);

/// How far the trials' mean exceeds what their differences would give by chance, in standard
/// deviations: the most of that as they are and, unless that is `enough`, whitened in two ways.
double mean_evidence(const Set& set, int quarter, double enough, Job& job);

}  // namespace congeal::signals
