#pragma once

#include <chrono>

#include "core/require.hpp"

namespace congeal {

/// When a search must give up. Any thread may ask.
class Deadline {
 public:
  /// From now; 0 for never.
  explicit Deadline(double seconds = 0) : seconds_(seconds) {
    require(seconds >= 0, "time_limit must be a positive number of seconds");
  }

  bool passed() const {
    return seconds_ > 0 && std::chrono::duration<double>(Clock::now() - start_).count() >= seconds_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double seconds_;
};

}  // namespace congeal
