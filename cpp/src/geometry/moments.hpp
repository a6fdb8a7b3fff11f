#pragma once

namespace congeal {

/// Sums for one Gauss-Newton step on a homography's squared misses, in numbers or in the kernels'
/// lanes. They are named by what is summed: (u, v) is a moved source point, r is u u + v v, (a, b)
/// is its target less that, and c is u a + v b.
template <class V>
struct Moments {
  enum Sum { n, u, v, uu, uv, vv, uuu, uuv, uvv, vvv, ruu, ruv, rvv, a, ua, va, b, ub, vb, uc, vc };
  static constexpr int kSums = vc + 1;
  V sums[kSums] = {};

  void add(V x, V y, V miss_x, V miss_y, V weight) {
    const V wx = weight * x, wy = weight * y, xx = wx * x, xy = wx * y, yy = wy * y;
    const V square = x * x + y * y, radial = x * miss_x + y * miss_y;
    sums[n] += weight, sums[u] += wx, sums[v] += wy;
    sums[uu] += xx, sums[uv] += xy, sums[vv] += yy;
    sums[uuu] += xx * x, sums[uuv] += xx * y, sums[uvv] += yy * x, sums[vvv] += yy * y;
    sums[ruu] += square * xx, sums[ruv] += square * xy, sums[rvv] += square * yy;
    sums[a] += weight * miss_x, sums[ua] += wx * miss_x, sums[va] += wy * miss_x;
    sums[b] += weight * miss_y, sums[ub] += wx * miss_y, sums[vb] += wy * miss_y;
    sums[uc] += wx * radial, sums[vc] += wy * radial;
  }
};

}  // namespace congeal
