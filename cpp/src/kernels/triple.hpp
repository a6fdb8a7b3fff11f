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

/// Point `i` in every lane.
inline Triple repeat(const Axes& axes, int i) {
  return {all<Floats>(axes.x[i]), all<Floats>(axes.y[i]), all<Floats>(axes.z[i])};
}

}  // namespace
}  // namespace congeal::kernels
