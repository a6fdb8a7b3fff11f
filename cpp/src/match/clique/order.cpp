#include "match/clique/order.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "match/clique/bits.hpp"

namespace congeal::points::clique {
namespace {

// Degrees are kept in 16 bits and signed, the only kind whose minimum SSE2 takes eight at a time.
using Degree = std::int16_t;
constexpr int kZero = std::numeric_limits<Degree>::min();
constexpr Degree kGone = std::numeric_limits<Degree>::max();

// Each bit of a byte as a number of its own.
constexpr auto kSpread = [] {
  std::array<std::array<Degree, 8>, 256> table{};
  for (int byte = 0; byte < 256; ++byte)
    for (int i = 0; i < 8; ++i) table[byte][i] = Degree(byte >> i & 1);
  return table;
}();

// Takes one from those of 64 degrees that are marked, and returns the least of all.
Degree lower(Degree* degrees, Word marked) {
  Degree ones[64], least = kGone;
  for (int b = 0; b < 8; ++b)
    std::memcpy(ones + 8 * b, &kSpread[marked >> 8 * b & 255], sizeof kSpread[0]);
  for (int i = 0; i < 64; ++i) least = std::min(least, degrees[i] = Degree(degrees[i] - ones[i]));
  return least;
}

}  // namespace

std::vector<int> Order::core(int size) const {
  auto end = vertices.size();
  while (end > 0 && degrees[end - 1] < size) --end;
  return {vertices.begin(), vertices.begin() + end};
}

Order peel(const Graph& graph, const Stop& stop) {
  const int size = graph.size(), words = graph.words();
  Order order{std::vector<int>(size), std::vector<int>(size)};
  std::vector<Word> left(words);
  fill(left.data(), size);
  std::vector<Degree> degrees(64 * words, kGone), least(words);
  for (int v = 0; v < size; ++v) degrees[v] = Degree(kZero + count(graph.row(v), words));
  for (int w = 0; w < words; ++w) least[w] = lower(&degrees[64 * w], 0);

  for (int place = size - 1; place > 0; --place) {
    const auto word = std::min_element(least.begin(), least.end());
    if (*word - kZero == place) break;  // The rest is a clique.
    if (place % 256 == 0 && stop && stop()) break;
    int v = 64 * int(word - least.begin());
    while (degrees[v] != *word) ++v;
    order.vertices[place] = v, order.degrees[place] = *word - kZero;
    erase(left.data(), v), degrees[v] = kGone;
    for (int w = 0; w < words; ++w)
      if (const Word marked = graph.row(v)[w] & left[w]; marked || w == v / 64)
        least[w] = lower(&degrees[64 * w], marked);
  }
  int place = 0;
  for_each(left.data(), words,
           [&](int v) { order.vertices[place] = v, order.degrees[place] = place, ++place; });
  return order;
}

// Rows are cheap to pick and columns are not. But the matrix is symmetric, so 64 rows, transposed,
// are 64 columns with a word for each vertex.
Graph induce(const Graph& graph, const std::vector<int>& vertices, const Stop& stop) {
  const int size = int(vertices.size());
  Graph part(size);
  if (size == 0) return part;
  const int words = words_for(*std::max_element(vertices.begin(), vertices.end()) + 1);
  std::vector<Word> columns(64 * words);
  for (int strip = 0; strip < part.words() && !(stop && stop()); ++strip) {
    const int rows = std::min(64, size - 64 * strip);
    for (int w = 0; w < words; ++w) {
      Word* block = &columns[64 * w];
      for (int i = 0; i < rows; ++i) block[i] = graph.row(vertices[64 * strip + i])[w];
      std::fill(block + rows, block + 64, 0);
      transpose(block);
    }
    for (int v = 0; v < size; ++v) part.row(v)[strip] = columns[vertices[v]];
  }
  return part;
}

}  // namespace congeal::points::clique
