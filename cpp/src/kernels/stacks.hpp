// Statistics of pixel stacks: their sums, the densities fitted to them, and how an item agrees.
#pragma once

#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

// Keeps the weight of a stack on which all items agree finite.
constexpr float kProbabilityFloor = 0.02f;
// A stack's variance is shrunk to the pooled one as if that were worth this many items...
constexpr float kPooledItems = 8;
// ...and never counts for more than this share, which bounds the ratio of two weights.
constexpr float kMostOwnVariance = 0.4f;
// Grey-level entropy is measured at this resolution (a variance), which keeps it positive.
constexpr float kResolution = 1e-3f;

void add_samples(const float* const* arrays, int count, ptrdiff_t first, int size, const Sums& to) {
  const Sums sums = to;
  for (int i = 0; i < size; i += kLanes) {
    Floats seen{}, values{}, squares{};
    for (int k = 0; k < count; ++k) {
      const Floats sample = load(arrays[k] + first + i), value = sample == sample ? sample : 0;
      seen = sample == sample ? seen + 1 : seen, values += value, squares += value * value;
    }
    store(sums.count + i, load(sums.count + i) + seen);
    store(sums.values + i, load(sums.values + i) + values);
    store(sums.squares + i, load(sums.squares + i) + squares);
  }
}

struct Stack {
  Floats count, mean, deviations, mask;

  Stack(const Sums& sums, const float* masks, int i) : count(load(sums.count + i)) {
    mean = load(sums.values + i) / count;
    deviations = max(load(sums.squares + i) - mean * load(sums.values + i), Floats{});
    mask = count > 1 ? load(masks + i) : 0;
  }
};

void pool_stacks(const Sums& sums, const float* mask, int size, double* out) {
  Floats deviations{}, freedom{}, stacks{};
  for (int i = 0; i < size; i += kLanes) {
    const Stack stack(sums, mask, i);
    deviations += stack.mask * stack.deviations;
    freedom += stack.mask * (stack.count - 1);
    stacks += stack.mask;
  }
  out[0] = sum_lanes(deviations), out[1] = sum_lanes(freedom), out[2] = sum_lanes(stacks);
}

inline Floats surprise(Floats p) { return -p * log2_lanes(max(p, all<Floats>(1e-30f))); }

// Each weight is the density's Fisher information about its mean.
double fit_stacks(const Sums& sums, const float* mask, int size, Density density, float variance,
                  float* means, float* weights) {
  const Floats one = all<Floats>(1.0f);
  Floats total{};
  for (int i = 0; i < size; i += kLanes) {
    const Stack stack(sums, mask, i);
    const Floats p = clamp(stack.mean, Floats{}, one), freedom = max(stack.count - 1, one);
    Floats weight, entropy;
    if (density == Density::bernoulli) {
      weight = 1 / (p * (1 - p) + kProbabilityFloor);
      entropy = surprise(p) + surprise(1 - p);
    } else if (density == Density::multinomial) {
      weight = 1 / (p + kProbabilityFloor);
      entropy = surprise(p);
    } else {
      const Floats own = stack.deviations / freedom;
      const Floats trust = min(freedom / (freedom + kPooledItems), all<Floats>(kMostOwnVariance));
      weight = density == Density::uniform ? one : 1 / (variance + trust * (own - variance));
      entropy = 0.5f * log2_lanes(1 + own / kResolution);
    }
    store(means + i, stack.mean);
    store(weights + i, stack.mask * weight);
    total += stack.mask * entropy;
  }
  return sum_lanes(total);
}

void compare_detail(const float* samples, const float* own, const float* mean, const float* count,
                    const float* weight, int step, int size, double* out) {
  constexpr int kChunk = 512;
  float products[kChunk + kLanes];
  Floats ab{}, aa{}, bb{}, squared{}, adjacent{};
  for (int start = (step + kBlock - 1) / kBlock * kBlock; start < size - step; start += kChunk) {
    int filled = 0;
    for (int i = start; i < size - step && filled < kChunk; i += kLanes, filled += kLanes) {
      // Not finite where `own` is all that a stack holds.
      const auto others = [&](int at) {
        const Floats whole = load(mean + at);
        return own ? whole + (whole - load(own + at)) / (load(count + at) - 1) : whole;
      };
      Floats a = load(samples + i + step) - load(samples + i - step);
      Floats b = others(i + step) - others(i - step);
      const Floats product = load(weight + i) > 0 ? a * b : NAN;
      a = product - product == 0 ? a : 0, b = product - product == 0 ? b : 0;
      ab += a * b, aa += a * a, bb += b * b;
      store(products + filled, a * b);
    }
    store(products + filled, Floats{});
    for (int i = 0; i < filled; i += kLanes) {
      const Floats product = load(products + i);
      squared += product * product, adjacent += product * load(products + i + 1);
    }
  }
  const Floats sums[] = {ab, aa, bb, squared, adjacent};
  for (const Floats& sum : sums) *out++ = sum_lanes(sum);
}

}  // namespace
}  // namespace congeal::kernels
