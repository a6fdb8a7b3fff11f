// Normals, from the scatter of each point's neighbours.
#pragma once

#include "kernels/search.hpp"

namespace congeal::kernels {
namespace {

/// The squared distance to the `Count`-th nearest point, or to the farthest if there are fewer.
template <int Count>
Floats enclosing_square(const Tree& tree, const Triple& q) {
  Floats best[Count];
  for (Floats& square : best) square = all<Floats>(INFINITY);
  walk_from_home(tree, q, best[Count - 1], [&](int j) {
    const Triple d = repeat(tree.points, j) - q;
    const Floats square = dot(d, d);
    for (int k = Count - 1; k > 0; --k) best[k] = min(best[k], max(best[k - 1], square));
    best[0] = min(best[0], square);
  });
  Floats farthest = best[0];
  for (int k = 1; k < Count; ++k) farthest = k < tree.size ? best[k] : farthest;
  return farthest;
}

struct Scatter {
  Floats count;
  Symmetric sums;  ///< About the mean.
};

inline Scatter scatter_within(const Tree& tree, const Triple& q, Floats square) {
  Floats count{};
  Triple sum{};
  Symmetric sums{};
  walk(tree, q, square, [&](int j) {
    const Triple d = repeat(tree.points, j) - q;
    const Floats inside = dot(d, d) < square ? all<Floats>(1.0f) : Floats{};
    const Triple kept = inside * d;
    count += inside, sum = sum + kept;
    sums.add(kept, d);
  });
  sums.add((-1 / count) * sum, sum);
  return {count, sums};
}

inline Symmetric unit_trace(const Symmetric& m, float ridge = 0) {
  const Floats k = 1 / max(m.trace(), all<Floats>(1e-30f));
  return {k * m.xx + ridge, k * m.xy, k * m.xz, k * m.yy + ridge, k * m.yz, k * m.zz + ridge};
}

inline Symmetric adjugate(const Symmetric& m) {
  return {m.yy * m.zz - m.yz * m.yz, m.xz * m.yz - m.xy * m.zz, m.xy * m.yz - m.xz * m.yy,
          m.xx * m.zz - m.xz * m.xz, m.xy * m.xz - m.xx * m.yz, m.xx * m.yy - m.xy * m.xy};
}

/// By power iteration, on the 16th power of the matrix.
inline Triple top_eigenvector(Symmetric m) {
  m = unit_trace(m);
  for (int i = 0; i < 3; ++i) {
    const Triple x = m * Triple{m.xx, m.xy, m.xz}, y = m * Triple{m.xy, m.yy, m.yz};
    m = {x.x, x.y, x.z, y.y, y.z, m.xz * m.xz + m.yz * m.yz + m.zz * m.zz};
  }
  const auto pick = [&](Floats x, Floats y, Floats z) {
    return m.xx > max(m.yy, m.zz) ? x : m.yy > m.zz ? y : z;
  };
  const Triple v =
      m * Triple{pick(m.xx, m.xy, m.xz), pick(m.xy, m.yy, m.yz), pick(m.xz, m.yz, m.zz)};
  return (1 / sqrt_lanes(dot(v, v))) * v;
}

inline void fit_planes(const Tree& tree, int first, int last, int dims, float radius,
                       const Planes& out) {
  constexpr float kRidge = 1e-4f;     // Gives collinear points a normal, and calls them rough.
  constexpr float kTies = 1 + 1e-3f;  // Lattices have equidistant neighbours: take them all.
  const auto fewest = all<Floats>(float(fewest_neighbours(dims)));
  bool sparse = false;
  for (int i = first; i < last; i += kLanes) {
    const Triple q = load_triple(tree.points, i, last);
    Floats square = all<Floats>(radius * radius + 1e-30f);
    Scatter scatter{};
    if (!sparse) scatter = scatter_within(tree, q, square);
    if (less_bits(scatter.count, fewest)) {
      const Floats needed = kTies * (dims == 3 ? enclosing_square<fewest_neighbours(3)>(tree, q)
                                               : enclosing_square<fewest_neighbours(2)>(tree, q));
      sparse = less_bits(square, needed);
      square = max(square, needed);
      scatter = scatter_within(tree, q, square);
    }
    if (dims == 2)
      scatter.sums.xx = scatter.sums.trace() + 1e-30f;  // Draws a curve out into a sheet.

    const Symmetric spread = unit_trace(scatter.sums, kRidge), inverse = adjugate(spread);
    const Triple normal = top_eigenvector(inverse);
    // With eigenvalues a <= b <= c, the adjugate's greatest is b c.
    const Floats a = dot(normal, spread * normal), bc = dot(normal, inverse * normal);
    store(out.x + i, normal.x), store(out.y + i, normal.y), store(out.z + i, normal.z);
    store(out.roughness + i, a * (spread.trace() - a) / (2 * bc));
    store(out.reach + i, sqrt_lanes(square));
  }
}

}  // namespace
}  // namespace congeal::kernels
