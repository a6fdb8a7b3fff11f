// The hot loops of aligning signals. The rules of kernels.hpp hold here too.
#pragma once

#include "kernels/kernels.hpp"

namespace congeal::kernels {

/// Adjacent samples of some channels, each channel `stride` values after the one before.
template <class T>
struct Traces {
  T* data;
  int length, channels;
  std::ptrdiff_t stride;
};

/// The weights of a sample, and of how far three of its neighbours are from it. In that form a
/// constant stays exact.
template <class T>
struct Blend {
  T own, before, next, after;
};

/// Of numbers or of vectors. It is static, so that each instruction set has its own copy.
template <class T, class V>
static V blend(const Blend<T>& w, V before, V own, V next, V after) {
  return w.own * own + w.before * (before - own) + w.next * (next - own) + w.after * (after - own);
}

/// Samples of a trial, and of a model and its slope, as packed columns of whole blocks. Only the
/// rows where `seen` is 1 count; in the others it is 0.
struct Overlay {
  const float *trial, *model, *slope, *seen;
  int rows, channels;
};

/// Of an overlay, once the trial and the model have lost each channel's mean.
struct OverlaySums {
  /// For each channel: the sums of trial^2, trial * model and model^2.
  double *trial, *product, *model;
  /// For each channel: the trial's mean less the model's.
  float* offsets;
  /// Added to each row: the slope's products with itself, with the misfit and with the model.
  float *steep, *pull, *lean;
};

struct SignalKernels {
  /// Blends each sample with its neighbours, which may lie just beyond `in`.
  void (*interpolate)(const Traces<const float>& in, Blend<float>, const Traces<float>& out);
  /// The same for one channel, clipped to a range and then times `factor`. Returns whether every
  /// blend was finite.
  template <class T>
  using Shift = bool (*)(const T* in, int length, Blend<T>, Range, T factor, T* out);
  Shift<float> shift_floats;
  Shift<double> shift_doubles;

  /// Takes from each channel its mean over [first, last), NaN aside.
  void (*centre)(const Traces<float>&, int first, int last);
  /// Copies values, with 0 for NaN. `out` may be `in`.
  void (*zero_missing)(const float* in, std::ptrdiff_t size, float* out);
  /// The sum of the products of their samples.
  float (*dot)(const Traces<const float>&, const Traces<const float>&);
  /// sums += weight * in, where that is not NaN.
  void (*add_known)(const Traces<const float>& in, float weight, const Traces<float>& sums);
  /// Adds the product of channels i and j to out[i + j * channels], for i >= j. Their length is a
  /// multiple of kBlock.
  void (*add_products)(const Traces<const float>&, double* out);
  void (*sum_overlay)(const Overlay&, const OverlaySums&);

  /// costs[k] = the sum of (model[r + k] - trial[r])^2 over the channels and the rows r that are
  /// not NaN, once each channel's differences have lost their mean. `moves` is a multiple of
  /// kBlock.
  void (*misfits)(const Traces<const float>& trial, const Traces<const float>& model, int moves,
                  float* costs);
  /// out[k] = the sum of values[starts[i] + k] over the `count` starts. `length` is a multiple of
  /// kBlock.
  void (*sum_runs)(const float* values, const std::ptrdiff_t* starts, int count, int length,
                   float* out);
};

const SignalKernels& signals();

}  // namespace congeal::kernels
