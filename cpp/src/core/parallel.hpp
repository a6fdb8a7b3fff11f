#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

#include "congeal/execution.hpp"

namespace congeal {

/// For the job of one turn of a parallel loop.
inline const Execution kOneThread{1, {}};

/// For a step of a call, whose progress runs from `from` to `to` of the whole's.
inline Execution part_of(const Execution& whole, double from, double to) {
  if (!whole.progress) return whole;
  return {whole.workers, [=](double done) { whole.progress(from + (to - from) * done); }};
}

/// One public call under way: its threads, its progress and its chance to be cancelled.
class Job {
 public:
  explicit Job(const Execution& execution);

  /// Whether a loop is the whole job, so that its count is the progress.
  enum class Counts { no, yes };

  /// Runs body(0) ... body(count - 1), in any order, and rethrows the first exception. The body
  /// must not use this job. `pixels` is a rough count of the pixels that one call touches, so that
  /// small loops stay on one thread.
  void parallel_for(std::ptrdiff_t count, double pixels,
                    const std::function<void(std::ptrdiff_t)>& body, Counts counts = Counts::no);

  /// The same for two tasks.
  template <class First, class Second>
  void both(double pixels, const First& first, const Second& second) {
    parallel_for(2, pixels, [&](std::ptrdiff_t i) { i == 0 ? first() : second(); });
  }

  /// Records the fraction done, which never goes back.
  void reach(double fraction);

 private:
  void poll();

  const Execution& execution_;
  int workers_;
  double fraction_ = 0;
  std::chrono::steady_clock::time_point next_report_;
};

}  // namespace congeal
