// A point or direction in each lane.
#pragma once

#include "kernels/cloud_kernels.hpp"
#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

struct Triple {
  Floats x, y, z;
};

inline Triple operator+(const Triple& a, const Triple& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
inline Triple operator-(const Triple& a, const Triple& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
inline Triple operator*(Floats k, const Triple& a) { return {k * a.x, k * a.y, k * a.z}; }
inline Floats dot(const Triple& a, const Triple& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Triple cross(const Triple& a, const Triple& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// The points from `first` on.
inline Triple load_triple(const Axes& axes, int first) {
  return {load(axes.x + first), load(axes.y + first), load(axes.z + first)};
}

/// The lanes from `last` on repeat the point before it.
inline Triple load_triple(const Axes& axes, int first, int last) {
  const Triple points = load_triple(axes, first);
  if (last - first >= kLanes) return points;
  const auto inside = iota() < float(last - first);
  const auto pad = [&](Floats values, const float* axis) {
    return inside ? values : all<Floats>(axis[last - 1]);
  };
  return {pad(points.x, axes.x), pad(points.y, axes.y), pad(points.z, axes.z)};
}

inline Triple turn(const Pose& pose, const Triple& v) {
  const auto row = [&](const float* m) { return m[0] * v.x + m[1] * v.y + m[2] * v.z; };
  return {row(pose.rows[0]), row(pose.rows[1]), row(pose.rows[2])};
}

inline Triple move(const Pose& pose, const Triple& point) {
  const Triple v = turn(pose, point);
  return {v.x + pose.rows[0][3], v.y + pose.rows[1][3], v.z + pose.rows[2][3]};
}

/// A symmetric 3 x 3 matrix in each lane.
struct Symmetric {
  Floats xx, xy, xz, yy, yz, zz;

  Floats trace() const { return xx + yy + zz; }
  Triple operator*(const Triple& v) const {
    return {dot({xx, xy, xz}, v), dot({xy, yy, yz}, v), dot({xz, yz, zz}, v)};
  }
  /// Adds a b', which must be symmetric.
  void add(const Triple& a, const Triple& b) {
    xx += a.x * b.x, xy += a.x * b.y, xz += a.x * b.z;
    yy += a.y * b.y, yz += a.y * b.z, zz += a.z * b.z;
  }
};

/// Point `i` in every lane.
inline Triple repeat(const Axes& axes, int i) {
  return {all<Floats>(axes.x[i]), all<Floats>(axes.y[i]), all<Floats>(axes.z[i])};
}

}  // namespace
}  // namespace congeal::kernels
