// What the test programs share.
#pragma once

#include <cstdio>
#include <random>

inline int failures = 0;
inline std::mt19937 random_bits(0);

inline void expect_below(double error, double limit, const char* what) {
  if (error < limit) return;
  std::printf("FAILED %s: %g is not below %g\n", what, error, limit);
  ++failures;
}

inline void expect(bool holds, const char* what) { expect_below(!holds, 1, what); }
