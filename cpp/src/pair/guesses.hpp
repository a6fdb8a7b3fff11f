// Where to start a search for a pair's pose. All are fixed, so a call is repeatable.
#pragma once

#include <vector>

#include "geometry/family.hpp"

namespace congeal {

/// Moderate turns, at each of a few scales.
std::vector<Matrix> near_guesses(const Family& family);

/// Poses spread evenly over every parameter.
std::vector<Matrix> scattered_starts(const Family& family);

/// Changes of scale, perspective and shape, in 2-D, that are too strong for features to survive.
std::vector<Matrix> strong_distortions(const Family& family);

}  // namespace congeal
