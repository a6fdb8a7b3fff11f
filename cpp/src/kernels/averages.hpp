// Weighted means: of frames, of like neighbours, and of the nearest ones.
#pragma once

#include "kernels/fusion_kernels.hpp"
#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

void add_frame(const float* frame, float weight, ptrdiff_t size, const Running& to) {
#pragma omp simd
  for (ptrdiff_t i = 0; i < size; ++i) {
    const bool valid = frame[i] == frame[i];
    const float innovation = valid ? frame[i] - to.mean[i] : 0;
    const float share = weight / (to.weight[i] + weight);
    to.noise[i] += sqrtf(to.weight[i] * share) * innovation;
    to.mean[i] += share * innovation;
    to.weight[i] += valid ? weight : 0;
    to.count[i] += valid ? 1.0f : 0;
  }
}

void average_alike(const Neighbourhood& near, const float* sharpness, int size, float* out) {
  constexpr int kAbreast = 2;
  for (int x = 0; x < size; x += kAbreast * kLanes) {
    Floats own[kAbreast], sharp[kAbreast], sums[kAbreast]{}, weights[kAbreast]{};
    for (int j = 0; j < kAbreast; ++j) {
      own[j] = load(near.guide + x + j * kLanes), sharp[j] = load(sharpness + x + j * kLanes);
    }
    for (int k = 0; k < near.count; ++k) {
      for (int j = 0; j < kAbreast; ++j) {
        const ptrdiff_t at = x + j * kLanes + near.offsets[k];
        const Floats d = load(near.guide + at) - own[j];
        Floats weight = max(1 - d * d * sharp[j], Floats{});
        weight *= weight, weight *= weight;
        sums[j] += weight * load(near.values + at), weights[j] += weight;
      }
    }
    for (int j = 0; j < kAbreast && x + j * kLanes < size; ++j) {
      store(out + x + j * kLanes, sums[j] / weights[j], size - x - j * kLanes);
    }
  }
}

void relax(const float* row, const float* const* beside, int rows, const float* data,
           const float* a, int size, int parity, float* out) {
  constexpr float kOverRelaxation = 1.5f;
  const float share = 1.0f / (rows + 2);
  for (int x = 0; x < size; x += kLanes) {
    const Ints col = convert_lanes<Ints>(iota()) + x;
    const Floats own = load(row + x), weight = load(a + x);
    Floats sum = (col > 0 ? load(row + x - 1) : own) + (col < size - 1 ? load(row + x + 1) : own);
    for (int k = 0; k < rows; ++k) sum += load(beside[k] + x);
    const Floats wanted = (weight * load(data + x) + share * sum) / (1 + weight);
    store(out + x, (col & 1) == parity ? own + kOverRelaxation * (wanted - own) : own, size - x);
  }
}

}  // namespace
}  // namespace congeal::kernels
