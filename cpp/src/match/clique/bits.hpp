// What the parts of the clique search share: sets of vertices, laid out like the rows of a Graph,
// and a measure of work.
#pragma once

#include <cstdint>

#include "core/bits.hpp"

namespace congeal::points::clique {

/// Rough nanoseconds, counted and not timed, so that a search pauses at the same places on each
/// run.
using Work = std::int64_t;
/// What is optional at a node ends after this much, since a search pauses only between nodes.
constexpr Work kLongestStep = 5'000'000;

using Word = std::uint64_t;

inline int words_for(int vertices) { return (vertices + 63) / 64; }
inline Word bit(unsigned v) { return Word(1) << v % 64; }
inline bool has(const Word* set, unsigned v) { return (set[v / 64] & bit(v)) != 0; }
inline void insert(Word* set, unsigned v) { set[v / 64] |= bit(v); }
inline void erase(Word* set, unsigned v) { set[v / 64] &= ~bit(v); }

inline int count(const Word* set, int words) {
  int total = 0;
  for (int w = 0; w < words; ++w) total += count_bits(set[w]);
  return total;
}

/// The lowest member, or -1 if there is none.
inline int first(const Word* set, int words) {
  for (int w = 0; w < words; ++w)
    if (set[w]) return 64 * w + lowest_bit(set[w]);
  return -1;
}

/// Visits the members in increasing order.
template <class Visit>
void for_each(const Word* set, int words, const Visit& visit) {
  for (int w = 0; w < words; ++w)
    for (Word rest = set[w]; rest; rest &= rest - 1) visit(64 * w + lowest_bit(rest));
}

/// Makes the set 0 ... size - 1.
inline void fill(Word* set, int size) {
  for (int w = 0; w < words_for(size); ++w) set[w] = w < size / 64 ? ~Word(0) : bit(size) - 1;
}

/// One step of a transposition: in each square of 2 Side bits, swaps the quarters off the diagonal.
template <int Side>
void swap_quarters(Word* block) {
  constexpr Word kLow = ~Word(0) / ((Word(1) << Side) + 1);
  for (int top = 0; top < 64; top += 2 * Side)
    for (int i = top; i < top + Side; ++i) {
      const Word differ = (block[i] >> Side ^ block[i + Side]) & kLow;
      block[i] ^= differ << Side, block[i + Side] ^= differ;
    }
  if constexpr (Side > 1) swap_quarters<Side / 2>(block);
}

/// Transposes 64 x 64 bits.
inline void transpose(Word* block) { swap_quarters<32>(block); }

}  // namespace congeal::points::clique
