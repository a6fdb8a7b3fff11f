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
  constexpr int kAbreast = 2, kTraits = Neighbourhood::kTraits;
  for (int x = 0; x < size; x += kAbreast * kLanes) {
    Floats own[kAbreast][kTraits], sharp[kAbreast], sums[kAbreast]{}, weights[kAbreast]{};
    for (int j = 0; j < kAbreast; ++j) {
      sharp[j] = load(sharpness + x + j * kLanes);
      for (int t = 0; t < kTraits; ++t) own[j][t] = load(near.traits[t] + x + j * kLanes);
    }
    for (int k = 0; k < near.count; ++k) {
      for (int j = 0; j < kAbreast; ++j) {
        const ptrdiff_t at = x + j * kLanes + near.offsets[k];
        Floats square{};
        for (int t = 0; t < kTraits; ++t) {
          const Floats d = load(near.traits[t] + at) - own[j][t];
          square += d * d;
        }
        Floats weight = max(1 - square * sharp[j], Floats{});
        weight *= weight, weight *= weight;
        sums[j] += weight * load(near.values + at), weights[j] += weight;
      }
    }
    for (int j = 0; j < kAbreast && x + j * kLanes < size; ++j) {
      store(out + x + j * kLanes, sums[j] / weights[j], size - x - j * kLanes);
    }
  }
}

void relax(const Stencil& at, const float* data, int size, int parity, float* out) {
  constexpr float kOverRelaxation = 1.5f;
  const Stencil stencil = at;  // Stores cannot alias a copy.
  const float* row = stencil.row;
  for (int x = 0; x < size; x += kLanes) {
    const Ints col = convert_lanes<Ints>(iota()) + x;
    const Floats own = load(row + x), datum = load(data + x);
    const Floats sides =
        (col > 0 ? load(row + x - 1) : own) + (col < size - 1 ? load(row + x + 1) : own);
    Floats wanted = datum + load(stencil.pulls[0] + x) * (sides - 2 * datum);
    for (int a = 1; a < stencil.axes; ++a) {
      const Floats pair = load(stencil.beside[2 * a - 2] + x) + load(stencil.beside[2 * a - 1] + x);
      wanted += load(stencil.pulls[a] + x) * (pair - 2 * datum);
    }
    store(out + x, (col & 1) == parity ? own + kOverRelaxation * (wanted - own) : own, size - x);
  }
}

}  // namespace
}  // namespace congeal::kernels
