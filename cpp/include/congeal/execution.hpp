#pragma once

#include <functional>

namespace congeal {

/// How a call runs. Nothing here changes its result.
struct Execution {
  /// Threads to use; 0 for the CPUs that the process may use.
  int workers = 0;
  /// Called on the caller's thread, several times a second, with the fraction done. An exception
  /// thrown from it cancels the call and reaches the caller.
  std::function<void(double)> progress;
};

/// The number of threads that `workers = 0` stands for.
int default_workers();

/// The kernels in use: "baseline", "avx2" or "avx512". The environment variable CONGEAL_ISA, read
/// once, sets the highest level that may be chosen.
const char* instruction_set();

}  // namespace congeal
