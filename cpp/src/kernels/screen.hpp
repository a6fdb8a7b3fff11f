// Rejects minimal samples before anything is fitted to them. A sample's rows are one further on in
// each lane, so nothing is gathered.
#pragma once

#include "kernels/match_kernels.hpp"
#include "kernels/triple.hpp"

namespace congeal::kernels {
namespace {

inline Floats length(const Triple& a) { return sqrt_lanes(dot(a, a)); }

/// `source(k)` and `target(k)` give the samples' points.
template <class Source, class Target>
unsigned screen_lanes(const Screen& rule, Source source, Target target) {
  const Floats slack = all<Floats>(rule.slack), zero{};
  const auto near = [&](Floats a, Floats b) { return less_bits(abs_lanes(a - b), slack); };
  const auto edge = [](auto points, int a, int b) { return length(points(a) - points(b)); };
  const auto keeps_length = [&](int a, int b) {
    return near(edge(source, a, b), edge(target, a, b));
  };
  // How much a triangle grows. Under a homography, that is in proportion to the depth of the
  // sample's other point.
  const auto growth = [&](int a, int b, int c) {
    const auto turn = [&](auto points) {
      return cross(points(b) - points(a), points(c) - points(a)).x;
    };
    return turn(target) / turn(source);
  };

  unsigned bits = (1u << kLanes) - 1;
  switch (rule.invariant) {
    case Invariant::radii:
      for (int k = 0; k < rule.points; ++k) bits &= near(length(source(k)), length(target(k)));
      [[fallthrough]];
    case Invariant::lengths:
      if (rule.points > 1) bits &= keeps_length(0, 1);
      if (rule.points > 2 && bits) bits &= keeps_length(0, 2) & keeps_length(1, 2);
      return bits;
    case Invariant::ratios: {
      const Floats a = edge(source, 0, 1), b = edge(source, 0, 2), c = edge(source, 1, 2);
      const Floats d = edge(target, 0, 1), e = edge(target, 0, 2), f = edge(target, 1, 2);
      const Floats scale = (d + e + f) / (a + b + c);
      return near(scale * a, d) & near(scale * b, e) & near(scale * c, f);
    }
    case Invariant::turns: {
      const Floats a = growth(0, 1, 2), b = growth(0, 1, 3), c = growth(0, 2, 3),
                   d = growth(1, 2, 3);
      const Floats least = min(min(a, b), min(c, d)), most = max(max(a, b), max(c, d));
      return less_bits(zero, least) & less_bits(most, slack * least) &
             less_bits(zero, a + b + c + d);
    }
    default:
      return bits;
  }
}

inline unsigned screen(const Matches& matches, const Screen& rule, const int* first) {
  unsigned bits = 0;
  for (int lane = 0; lane < kBlock; lane += kLanes) {
    const auto source = [&](int k) { return load_triple(matches.source, first[k] + lane); };
    const auto target = [&](int k) { return load_triple(matches.target, first[k] + lane); };
    bits |= screen_lanes(rule, source, target) << lane;
  }
  return bits;
}

}  // namespace
}  // namespace congeal::kernels
