// Bits of a word. The functions are static, so that the kernels may use them too.
#pragma once

#include <cstdint>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace congeal {

/// The place of the lowest bit of a word that is not zero.
static inline int lowest_bit(std::uint64_t word) {
#ifdef _MSC_VER
  unsigned long place;
  _BitScanForward64(&place, word);
  return int(place);
#else
  return __builtin_ctzll(word);
#endif
}

/// In arithmetic, since baseline x86-64 has no instruction for it and the library's call is slow.
/// Where there is one, compilers put it in.
static inline int count_bits(std::uint64_t word) {
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return int(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

}  // namespace congeal
