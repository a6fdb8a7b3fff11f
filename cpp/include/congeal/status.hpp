#pragma once

namespace congeal {

/// The verdict on one alignment. Bad input throws std::invalid_argument; a hard case gets a status.
enum class Status {
  ok,
  no_match,          ///< No pose was found at which the data agree.
  underconstrained,  ///< The data leave part of the pose free: blank, striped or round.
  not_converged,     ///< The pose was still moving, or was held back by a bound.
  time_limit,
};

}  // namespace congeal
