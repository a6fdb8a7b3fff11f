// How well matches fit one pose.
#pragma once

#include "kernels/match_kernels.hpp"
#include "kernels/triple.hpp"

namespace congeal::kernels {
namespace {

/// One row of a pose, times the 2-D points from `i` on.
inline Floats flat_row(const float* row, const Axes& points, int i) {
  return row[3] + row[1] * load(points.y + i) + row[2] * load(points.z + i);
}

/// Calls body(closeness), where closeness(i) is 1 - miss^2 / square for the rows from i on, and is
/// not positive for an outlier.
template <class Body>
auto with_closeness(const Matches& matches, const Trial& trial, Body body) {
  const Axes source = matches.source, target = matches.target;
  const auto& pose = trial.pose;
  const float inverse = 1 / trial.square;
  if (matches.dims == 3) {
    return body([&](int i) {
      const Triple p = load_triple(source, i);
      const auto row = [&](const float* m) { return m[3] + m[0] * p.x + m[1] * p.y + m[2] * p.z; };
      const Triple miss = Triple{row(pose[0]), row(pose[1]), row(pose[2])} - load_triple(target, i);
      return 1.0f - inverse * dot(miss, miss);
    });
  }
  const auto row = [&](int r, int i) { return flat_row(pose[r], source, i); };
  const auto miss = [&](int i, Floats depth) {
    const Floats y = row(1, i) - depth * load(target.y + i);
    const Floats z = row(2, i) - depth * load(target.z + i);
    return y * y + z * z;
  };
  if (!matches.projective) {
    return body([&](int i) { return 1.0f - inverse * miss(i, all<Floats>(1.0f)); });
  }
  return body([&](int i) {
    // A point beyond the horizon gets no depth, and so an infinite miss.
    const Floats depth = max(row(3, i), Floats{});
    return 1.0f - inverse * miss(i, depth) / (depth * depth);
  });
}

inline float support(const Matches& matches, const Trial& trial, float bar) {
  // A pose that would pass the bar is seldom this many deviations behind it on the way.
  constexpr float kDeviations = 2.5f;
  constexpr int kFirstCheck = 64;
  return with_closeness(matches, trial, [&](auto closeness) {
    Floats sums{};
    // No check can fail until the share of the bar that is due exceeds its own deviations.
    int check = kFirstCheck;
    while (check < matches.size && bar * check < kDeviations * kDeviations * matches.size)
      check += check / 2;
    for (int i = 0;; check += check / 2) {
      for (const int end = min(check, matches.size); i < end; i += kLanes) {
        const Floats close = max(closeness(i), Floats{});
        sums += load(matches.weights + i) * close * close;
      }
      const float sum = sum_lanes(sums), due = bar * i / matches.size;
      if (i >= matches.size) return sum;
      if (sum < due - kDeviations * sqrtf(due)) return 0.0f;
    }
  });
}

inline int inliers(const Matches& matches, const Trial& trial, int most, int* rows) {
  return with_closeness(matches, trial, [&](auto closeness) {
    int count = 0;
    for (int i = 0; i < matches.size && count < most; i += kLanes) {
      unsigned bits = less_bits(Floats{}, closeness(i));
      if (matches.size - i < kLanes) bits &= (1u << (matches.size - i)) - 1;
      for (; bits; bits &= bits - 1) rows[count++] = i + lowest_bit(bits);
    }
    return count;
  });
}

inline void moments(const Matches& matches, const Trial& trial, Moments<double>& result) {
  const float inverse = 1 / trial.square;
  Moments<Floats> lanes;
  for (int i = 0; i < matches.size; i += kLanes) {
    const auto row = [&](int r) { return flat_row(trial.pose[r], matches.source, i); };
    const Floats scale = 1.0f / max(row(3), Floats{}), u = row(1) * scale, v = row(2) * scale;
    const Floats a = load(matches.target.y + i) - u, b = load(matches.target.z + i) - v;
    const Floats share = inverse * (a * a + b * b);
    const Floats weight = load(matches.weights + i) * fit_weight(share, trial.peak);
    // An outlier may be infinite, and then a weight of 0 would not hide it.
    const auto kept = [&](Floats value) { return share < 1 ? value : Floats{}; };
    lanes.add(kept(u), kept(v), kept(a), kept(b), kept(weight));
  }
  for (int k = 0; k < lanes.kSums; ++k) result.sums[k] = sum_lanes(lanes.sums[k]);
}

}  // namespace
}  // namespace congeal::kernels
