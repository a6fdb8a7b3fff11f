// Passes over the channels of a signal.
#pragma once

#include "kernels/lanes.hpp"
#include "kernels/signal_kernels.hpp"

namespace congeal::kernels {
namespace {

/// Calls body(zeros, at) for the vectors that cover [at, last), with `zeros` of their type. Traces
/// are short, so what the widest leave goes to ever narrower ones and not to single numbers.
template <class T = float, int N = kLanesOf<T>, class Body>
void each_vector(int at, int last, Body body) {
  for (; at + N <= last; at += N) body(Vector<T, N>{}, at);
  if constexpr (N > 1) {
    if (at < last) each_vector<T, N / 2>(at, last, body);
  }
}

/// The sum of all the lanes of term(zeros, at), for the same vectors.
template <class T = float, int N = kLanesOf<T>, class Term>
float sum_vectors(int at, int last, Term term) {
  Vector<float, N> sums{};
  for (; at + N <= last; at += N) sums += term(Vector<T, N>{}, at);
  if constexpr (N > 1) {
    if (at < last) return sum_lanes<N>(sums) + sum_vectors<T, N / 2>(at, last, term);
  }
  return sum_lanes<N>(sums);
}

template <class V>
V load_like(V, const float* from) {
  return load<V>(from);
}

template <class V>
V or_zero(V values) {
  return values == values ? values : V{};
}

float count_known(const float* values, int first, int last) {
  return sum_vectors(first, last, [=](auto zeros, int at) {
    const auto some = load_like(zeros, values + at);
    return some == some ? zeros + 1 : zeros;
  });
}

template <class V, class T>
V blend_at(V, const Blend<T>& weights, const T* v) {
  return blend(weights, load<V>(v - 1), load<V>(v), load<V>(v + 1), load<V>(v + 2));
}

void interpolate(const Traces<const float>& in, Blend<float> weights, const Traces<float>& out) {
  for (int c = 0; c < in.channels; ++c) {
    const float* from = in.data + c * in.stride;
    float* to = out.data + c * out.stride;
    each_vector(0, in.length,
                [=](auto zeros, int at) { store(to + at, blend_at(zeros, weights, from + at)); });
  }
}

template <class T>
bool shift(const T* in, int length, Blend<T> weights, Range range, T factor, T* out) {
  const T low = T(range.low), high = T(range.high);
  const float poison = sum_vectors<T>(0, length, [=](auto zeros, int at) {
    const auto values = blend_at(zeros, weights, in + at);
    store(out + at, clamp(values, zeros + low, zeros + high) * factor);
    constexpr int kBytes = sizeof zeros;
    return convert_lanes<Vector<float, kBytes / sizeof(T)>>(values - values);
  });
  return poison == 0;
}

void centre(const Traces<float>& traces, int first, int last) {
  const float count = max(1.f, count_known(traces.data, first, last));
  for (int c = 0; c < traces.channels; ++c) {
    float* values = traces.data + c * traces.stride;
    const auto known = [=](auto zeros, int at) { return or_zero(load_like(zeros, values + at)); };
    const float mean = sum_vectors(first, last, known) / count;
    each_vector(0, traces.length, [=](auto zeros, int at) {
      store(values + at, load_like(zeros, values + at) - mean);
    });
  }
}

void zero_missing(const float* in, ptrdiff_t size, float* out) {
#pragma omp simd
  for (ptrdiff_t i = 0; i < size; ++i) out[i] = or_zero(in[i]);
}

float dot(const Traces<const float>& a, const Traces<const float>& b) {
  const auto product = [&](auto zeros, int c, int at) {
    return load_like(zeros, a.data + c * a.stride + at) *
           load_like(zeros, b.data + c * b.stride + at);
  };
  const int whole = a.length / (2 * kLanes) * (2 * kLanes);
  Floats even{}, odd{};
  for (int c = 0; c < a.channels; ++c) {
    for (int at = 0; at < whole; at += 2 * kLanes)
      even += product(even, c, at), odd += product(odd, c, at + kLanes);
  }
  // The ends are taken across the channels, so that their lanes too are summed only once.
  return sum_lanes(even + odd) + sum_vectors(whole, a.length, [&](auto sums, int at) {
           for (int c = 0; c < a.channels; ++c) sums += product(sums, c, at);
           return sums;
         });
}

void add_known(const Traces<const float>& in, float weight, const Traces<float>& sums) {
  for (int c = 0; c < in.channels; ++c) {
    const float* from = in.data + c * in.stride;
    float* to = sums.data + c * sums.stride;
    each_vector(0, in.length, [=](auto zeros, int at) {
      store(to + at, load_like(zeros, to + at) + or_zero(weight * load_like(zeros, from + at)));
    });
  }
}

void add_products(const Traces<const float>& traces, double* out) {
  constexpr int kSide = kLanes == 16 ? 4 : 3;  // A square of sums that fits the registers.
  const int channels = traces.channels;
  // Past the end, the last channel is taken again.
  const auto channel = [&](int c) { return traces.data + min(c, channels - 1) * traces.stride; };
  for (int left = 0; left < channels; left += kSide) {
    for (int top = left; top < channels; top += kSide) {
      Floats sums[kSide][kSide]{};
      for (int r = 0; r < traces.length; r += kLanes) {
        for (int j = 0; j < kSide; ++j) {
          for (int i = 0; i < kSide; ++i)
            sums[j][i] += load(channel(top + i) + r) * load(channel(left + j) + r);
        }
      }
#pragma GCC unroll 16
      for (int k = 0; k < kSide * kSide; ++k) {
        const int i = top + k % kSide, j = left + k / kSide;
        if (i >= j && i < channels) out[i + j * channels] += sum_lanes(sums[k / kSide][k % kSide]);
      }
    }
  }
}

void sum_overlay(const Overlay& overlay, const OverlaySums& sums) {
  const int rows = overlay.rows;
  const float* seen = overlay.seen;
  const auto is_seen = [=](auto zeros, int at) { return load_like(zeros, seen + at); };
  const float count = max(1.f, sum_vectors(0, rows, is_seen));
  for (int c = 0; c < overlay.channels; ++c) {
    const auto column = [&, top = ptrdiff_t{c} * rows](const float* values, int r, float less = 0) {
      return load(seen + r) > 0 ? load(values + top + r) - less : Floats{};
    };
    Floats trial{}, model{};
    for (int r = 0; r < rows; r += kLanes)
      trial += column(overlay.trial, r), model += column(overlay.model, r);
    const float trial_mean = sum_lanes(trial) / count, model_mean = sum_lanes(model) / count;
    Floats xx{}, xm{}, mm{};
    for (int r = 0; r < rows; r += kLanes) {
      const Floats x = column(overlay.trial, r, trial_mean),
                   m = column(overlay.model, r, model_mean), slope = column(overlay.slope, r);
      xx += x * x, xm += x * m, mm += m * m;
      store(sums.steep + r, load(sums.steep + r) + slope * slope);
      store(sums.pull + r, load(sums.pull + r) + slope * (x - m));
      store(sums.lean + r, load(sums.lean + r) + slope * m);
    }
    sums.trial[c] = sum_lanes(xx), sums.product[c] = sum_lanes(xm), sums.model[c] = sum_lanes(mm);
    sums.offsets[c] = trial_mean - model_mean;
  }
}

/// So many vectors are summed side by side, since each addition must wait for the one before.
constexpr int kAbreast = 4;

/// Calls body(n, at) for runs of n <= kAbreast vectors that cover [0, length), with n a constant.
template <class Body>
void abreast(int length, Body body) {
  for (int at = 0; at < length; at += kAbreast * kLanes) {
    with_constant<kAbreast>((length - at) / kLanes, [&](auto vectors) {
      if constexpr (vectors > 0) body(vectors, at);
    });
  }
}

void misfits(const Traces<const float>& trial, const Traces<const float>& model, int moves,
             float* costs) {
  const float share = 1 / max(1.f, count_known(trial.data, 0, trial.length));
  abreast(moves, [=](auto vectors, int at) {
    Floats totals[vectors]{};
    for (int c = 0; c < trial.channels; ++c) {
      const float *values = trial.data + c * trial.stride,
                  *from = model.data + c * model.stride + at;
      Floats squares[vectors]{}, sums[vectors]{};
      for (int r = 0; r < trial.length; ++r) {
        if (values[r] != values[r]) continue;
        for (int v = 0; v < vectors; ++v) {
          const Floats miss = load(from + r + v * kLanes) - values[r];
          squares[v] += miss * miss, sums[v] += miss;
        }
      }
      for (int v = 0; v < vectors; ++v) totals[v] += squares[v] - share * sums[v] * sums[v];
    }
    for (int v = 0; v < vectors; ++v) store(costs + at + v * kLanes, totals[v]);
  });
}

void sum_runs(const float* values, const ptrdiff_t* starts, int count, int length, float* out) {
  abreast(length, [=](auto vectors, int at) {
    Floats sums[vectors]{};
    for (int i = 0; i < count; ++i) {
      for (int v = 0; v < vectors; ++v) sums[v] += load(values + starts[i] + at + v * kLanes);
    }
    for (int v = 0; v < vectors; ++v) store(out + at + v * kLanes, sums[v]);
  });
}

}  // namespace
}  // namespace congeal::kernels
