// The normal equations of one step of ICP.
#pragma once

#include "kernels/triple.hpp"

namespace congeal::kernels {
namespace {

inline Triple fetch(const Axes& axes, const int* indices, int i) {
  if (!indices) return load_triple(axes, i);
  const Ints at = max(load<Ints>(indices + i), Ints{});
  return {gather<kLanes>(axes.x, at), gather<kLanes>(axes.y, at), gather<kLanes>(axes.z, at)};
}

/// The inverse of the sum of two discs' covariances I - k n n', scaled to be 1 across coplanar
/// ones. The sum's axes are a + b and a - b, so no matrix needs inverting.
inline Symmetric between_discs(const Triple& a, const Triple& b) {
  constexpr float kThin = 1e-3f, k = 1 - kThin;  // As in Segal, Haehnel and Thrun (2009).
  const Floats cosine = dot(a, b), thin = all<Floats>(kThin), zero{};
  Symmetric metric{thin, zero, zero, thin, zero, thin};
  metric.add(kThin * k / (4 - 2 * k * (1 + cosine)) * (a + b), a + b);
  metric.add(kThin * k / (4 - 2 * k * (1 - cosine)) * (a - b), a - b);
  return metric;
}

inline Symmetric metric_of(const Pairs& pairs, int i) {
  const Floats one = all<Floats>(1.0f), zero{};
  if (pairs.distance == Distance::point) return {one, zero, zero, one, zero, one};
  const Triple normal = fetch(pairs.target.normals, pairs.target.indices, i);
  if (pairs.distance == Distance::plane) {
    Symmetric metric{};
    return metric.add(normal, normal), metric;
  }
  const Triple turned = turn(pairs.pose, fetch(pairs.source.normals, pairs.source.indices, i));
  return between_discs(1 / sqrt_lanes(dot(turned, turned) + 1e-30f) * turned, normal);
}

inline void linearise(const Pairs& pairs, int first, int last, float* errors, double* out) {
  Floats sums[kPoseColumns * (kPoseColumns + 1) / 2] = {};
  const int* partners = pairs.target.indices ? pairs.target.indices : pairs.source.indices;
  const Triple pivot = repeat({pairs.pivot, pairs.pivot + 1, pairs.pivot + 2}, 0);
  const Floats one = all<Floats>(1.0f), zero{};
  for (int i = first; i < last; i += kLanes) {
    const Triple moved = move(pairs.pose, fetch(pairs.source.points, pairs.source.indices, i));
    const Triple r = moved - fetch(pairs.target.points, pairs.target.indices, i), p = moved - pivot;
    const Symmetric w = metric_of(pairs, i);
    const Floats error = max(dot(r, w * r), Floats{});
    Floats weight = pairs.loss == Loss::square ? one
                    : pairs.loss == Loss::huber
                        ? sqrt_lanes(pairs.knee / max(error, all<Floats>(pairs.knee)))
                        : pairs.knee / (pairs.knee + error);
    const auto paired = (load<Ints>(partners + i) >= 0) & (iota() < float(last - i));
    store(errors + i, paired ? error : all<Floats>(NAN));
    weight = paired ? weight : Floats{};

    // How each parameter moves the point.
    const Triple columns[kPoseColumns] = {{one, zero, zero},
                                          {zero, one, zero},
                                          {zero, zero, one},
                                          {zero, -p.z, p.y},
                                          {p.z, zero, -p.x},
                                          {-p.y, p.x, zero},
                                          p,
                                          r};
    Floats* sum = sums;
#pragma GCC unroll 8
    for (int a = 0; a < kPoseColumns; ++a) {
      const Triple pulled = weight * (w * columns[a]);
#pragma GCC unroll 8
      for (int b = a; b < kPoseColumns; ++b) *sum++ += dot(pulled, columns[b]);
    }
  }
  for (const Floats& sum : sums) *out++ = sum_lanes(sum);
}

}  // namespace
}  // namespace congeal::kernels
