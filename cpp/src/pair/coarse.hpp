#pragma once

#include <functional>

#include "pair/check.hpp"
#include "pair/reference.hpp"

namespace congeal {

/// A pose at the reference's checked level, its check, and what found it.
struct Coarse {
  Refined fit;
  std::optional<Check> check;
  Method method = Method::lk;
};

/// Another way to align the pair, if any, which costs less than the dearer tries here. It returns
/// whether it succeeded.
using Rival = std::function<bool()>;

/// Finds the pose of `moving`: from one start, and from ever more until one fits well. Returns the
/// best of those tried, or nothing if the rival succeeded. For `features`, keypoints have placed
/// it, and only that start is tried.
std::optional<Coarse> find_pose(const Reference& reference, const Picture& moving, Method method,
                                const Rival& rival);

}  // namespace congeal
