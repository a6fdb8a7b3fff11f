// Rows of an association graph.
#pragma once

#include "kernels/triple.hpp"

namespace congeal::kernels {
namespace {

/// The cosines that two estimates of one angle between normals may differ by.
constexpr float kCosineSlack = 0.25f;

inline void compatible(const Candidates& matches, const Compatibility& rule, int i,
                       std::uint64_t* row) {
  const Triple source = repeat(matches.source, i), target = repeat(matches.target, i);
  const float slack2 = rule.slack * rule.slack;
  for (int j = 0; j < matches.size; j += kLanes) {
    const Triple u = load_triple(matches.source, j) - source,
                 v = load_triple(matches.target, j) - target;
    const Floats uu = dot(u, u), vv = dot(v, v);
    // |u| - |v| <= slack, squared twice so as to need no root.
    const Floats sum = uu + vv, difference = uu - vv;
    unsigned bits = ~less_bits(slack2 * max(2 * sum - slack2, sum), difference * difference) &
                    less_bits(all<Floats>(rule.apart * rule.apart), min(uu, vv));
    if (bits && matches.source_normals.x) {
      // The normals' signs are arbitrary, so only the sizes of the cosines count.
      const Triple a = repeat(matches.source_normals, i),
                   b = load_triple(matches.source_normals, j);
      const Triple c = repeat(matches.target_normals, i),
                   d = load_triple(matches.target_normals, j);
      const auto gap = [](Floats p, Floats q) { return abs_lanes(abs_lanes(p) - abs_lanes(q)); };
      const Floats tilt = max(gap(dot(a, u), dot(c, v)), gap(dot(b, u), dot(d, v)));
      bits &= less_bits(tilt * tilt, kCosineSlack * kCosineSlack * uu) &
              less_bits(gap(dot(a, b), dot(c, d)), all<Floats>(kCosineSlack));
    }
    if (matches.size - j < kLanes) bits &= (1u << (matches.size - j)) - 1;
    row[j / 64] |= std::uint64_t{bits} << j % 64;
  }
}

inline void count_common(const std::uint64_t* rows, int words, const std::uint64_t* set,
                         const int* vertices, int count, int* counts) {
  for (int k = 0; k < count; ++k) {
    const std::uint64_t* row = rows + ptrdiff_t{vertices[k]} * words;
    int common = 0;
    for (int w = 0; w < words; ++w) common += count_bits(row[w] & set[w]);
    counts[k] = common;
  }
}

}  // namespace
}  // namespace congeal::kernels
