// The public entry: a matrix of bytes, packed into a Graph and checked.
#include <algorithm>

#include "match/clique.hpp"
#include "match/clique/bits.hpp"

namespace congeal::points {
namespace {

using namespace clique;

// A bit for each of 64 bytes that is not zero.
Word pack(const std::uint8_t* bytes) {
  constexpr Word kLowSeven = 0x7f7f7f7f7f7f7f7f;
  constexpr Word kGather = 0x0002040810204081;  // Shifts the top bit of byte i to bit 56 + i.
  Word bits = 0;
  for (int group = 0; group < 64; group += 8, bytes += 8) {
    // Compilers make this one load, and it holds for either byte order.
    const Word eight = Word(bytes[0]) | Word(bytes[1]) << 8 | Word(bytes[2]) << 16 |
                       Word(bytes[3]) << 24 | Word(bytes[4]) << 32 | Word(bytes[5]) << 40 |
                       Word(bytes[6]) << 48 | Word(bytes[7]) << 56;
    const Word tops = (((eight & kLowSeven) + kLowSeven) | eight) & ~kLowSeven;
    bits |= tops * kGather >> 56 << group;
  }
  return bits;
}

void pack_row(const std::uint8_t* entries, int size, std::ptrdiff_t step, Word* row) {
  const int direct = step == 1 ? size / 64 : 0;
  for (int w = 0; w < direct; ++w) row[w] = pack(entries + 64 * w);
  for (int w = direct; w < words_for(size); ++w) {
    std::uint8_t bytes[64] = {};
    for (int i = 0; i < std::min(64, size - 64 * w); ++i) bytes[i] = entries[(64 * w + i) * step];
    row[w] = pack(bytes);
  }
}

void require_symmetric(const Graph& graph, Job& job) {
  const auto rows = [&](int strip) { return std::min(64, graph.size() - 64 * strip); };
  for (int a = 0; a < graph.words(); ++a, job.reach(0))
    for (int b = a; b < graph.words(); ++b) {
      Word block[64] = {};
      for (int i = 0; i < rows(b); ++i) block[i] = graph.row(64 * b + i)[a];
      transpose(block);
      for (int i = 0; i < rows(a); ++i)
        if (const Word differ = block[i] ^ graph.row(64 * a + i)[b])
          require(false, "adjacency must be symmetric, but joins vertices ", 64 * a + i, " and ",
                  64 * b + lowest_bit(differ),
                  " one way only; pass adjacency | adjacency.T to keep such edges, or "
                  "adjacency & adjacency.T to drop them");
    }
}

}  // namespace

Clique max_clique(const std::uint8_t* adjacency, std::ptrdiff_t size,
                  std::array<std::ptrdiff_t, 2> strides, const CliqueOptions& options) {
  require(size == 0 || (size > 0 && adjacency), "adjacency must point to size x size entries");
  Graph::check_size(size);
  const Deadline deadline(options.time_limit);
  Job job(options.execution);

  // Rows and columns are the same, so read whichever lie together.
  if (strides[0] == 1) std::swap(strides[0], strides[1]);
  Graph graph{int(size)};
  job.parallel_for(size, graph.words(), [&](std::ptrdiff_t v) {
    pack_row(adjacency + v * strides[0], graph.size(), strides[1], graph.row(int(v)));
    erase(graph.row(int(v)), int(v));
  });
  require_symmetric(graph, job);

  CliqueSearch search;
  search.counts = Job::Counts::yes;
  Clique found = max_clique(graph, search, job, deadline);
  job.reach(1);
  return found;
}

}  // namespace congeal::points
