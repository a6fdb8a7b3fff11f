#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <exception>
#include <fstream>
#include <limits>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

#include "core/require.hpp"

namespace congeal {
namespace {

using Clock = std::chrono::steady_clock;

// Less work than this does not pay for waking a thread.
constexpr double kPixelsPerThread = 24e3;
constexpr std::chrono::milliseconds kReportEvery{50};

// The OpenMP runtime's threads do not survive a fork, and a child that waits for them hangs.
[[maybe_unused]] bool forked = false;
#if defined(_OPENMP) && !defined(_WIN32)
[[maybe_unused]] const int fork_hook = pthread_atfork(nullptr, nullptr, [] { forked = true; });
#endif

// A container's CPU quota, which the OpenMP runtime does not see.
[[maybe_unused]] int cpu_quota() {
  double quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? int(std::ceil(quota / period)) : std::numeric_limits<int>::max();
}

// A loop ends only when all its threads have come by, and OpenMP's wait by spinning. If other
// programs hold the cores, that costs a time slice, which can be fifty times a short loop's work.
// So after such a wait, short loops stay on one thread for a while.
class Crowding {
 public:
  static bool holds_back(double pixels) {
    return pixels < kShortLoopPixels && Clock::now() < until_.load(std::memory_order_relaxed);
  }
  static void note_end_of_loop(Clock::time_point work_ended) {
    const Clock::time_point now = Clock::now();
    if (now - work_ended > kLongWait)
      until_ = now + std::min<Clock::duration>(kPatience * (now - work_ended), kLongestHold);
  }

 private:
  static constexpr double kShortLoopPixels = 1e7;
  static constexpr std::chrono::microseconds kLongWait{700}, kLongestHold{200'000};
  static constexpr int kPatience = 30;  // Times the wait.
  inline static std::atomic<Clock::time_point> until_{};
};

// Calls work(thread) once on each thread, of which the caller is 0.
template <class Work>
void on_threads([[maybe_unused]] int threads, const Work& work) {
#ifdef _OPENMP
  if (threads > 1 && !forked) {
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num());
    return;
  }
#endif
  work(0);
}

}  // namespace

int default_workers() {
#ifdef _OPENMP
  static const int quota = cpu_quota();
  return forked ? 1 : std::min({omp_get_max_threads(), omp_get_num_procs(), quota});
#else
  return 1;
#endif
}

Job::Job(const Execution& execution)
    : execution_(execution), next_report_(Clock::now() + kReportEvery) {
  constexpr int kMostWorkers = 1024;  // The runtime aborts if it cannot start a thread.
  require(execution.workers >= 0, "workers must not be negative");
  workers_ = execution.workers > 0 ? std::min(execution.workers, kMostWorkers) : default_workers();
}

void Job::parallel_for(std::ptrdiff_t count, double pixels,
                       const std::function<void(std::ptrdiff_t)>& body, Counts counts) {
  const double useful = std::min(double(count), double(count) * pixels / kPixelsPerThread);
  const auto batch = std::ptrdiff_t(1 + kPixelsPerThread / 4 / std::max(pixels, 1.0));
  // Each thread starts on its own range, so that loop after loop it finds its data in its own
  // cache, and then helps with the others'.
  struct alignas(64) Range {
    std::atomic<std::ptrdiff_t> next;
    std::ptrdiff_t end;
    Clock::time_point last_work{};  // Of the thread that starts here.
  };
  int threads = int(std::clamp(useful, 1.0, double(workers_)));
  if (threads > 1 && Crowding::holds_back(double(count) * pixels)) threads = 1;
  std::vector<Range> ranges(threads);
  for (int t = 0; t < threads; ++t)
    ranges[t].next = count * t / threads, ranges[t].end = count * (t + 1) / threads;

  std::atomic<std::ptrdiff_t> done{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  on_threads(threads, [&](int thread) {
    try {
      bool worked = false;
      for (int turn = 0; turn < threads; ++turn) {
        Range& range = ranges[(thread + turn) % threads];
        for (std::ptrdiff_t first; !failed && (first = range.next.fetch_add(batch)) < range.end;) {
          for (auto i = first; i < std::min(first + batch, range.end); ++i) body(i);
          const double fraction =
              counts == Counts::yes ? double(done += batch) / (count + batch) : 0;
          if (thread == 0) reach(fraction);
          worked = true;
        }
      }
      if (worked && threads > 1) ranges[thread].last_work = Clock::now();
    } catch (...) {  // An exception that left the OpenMP region would abort the process.
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
  if (threads == 1) return;
  const auto earlier = [](const Range& a, const Range& b) { return a.last_work < b.last_work; };
  Crowding::note_end_of_loop(std::max_element(ranges.begin(), ranges.end(), earlier)->last_work);
}

void Job::reach(double fraction) {
  fraction_ = std::max(fraction_, fraction);
  if (fraction >= 1) next_report_ = {};
  poll();
}

void Job::poll() {
  if (!execution_.progress) return;
  const auto now = Clock::now();
  if (now < next_report_) return;
  next_report_ = now + kReportEvery;
  execution_.progress(fraction_);
}

}  // namespace congeal
