#pragma once

#include "pair/check.hpp"
#include "pair/reference.hpp"

namespace congeal {

/// A pose at the reference's checked level, its check, and what found it.
struct Coarse {
  Refined fit;
  std::optional<Check> check;
  Method method = Method::lk;
};

/// Finds the pose of `moving`: from one start, and from ever more until one fits well. Returns the
/// best of those tried.
Coarse find_pose(const Reference& reference, const Picture& moving, Method method);

}  // namespace congeal
