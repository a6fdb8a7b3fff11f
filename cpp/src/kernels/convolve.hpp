// A layer of a convolutional network.
#pragma once

#include "kernels/lanes.hpp"

namespace congeal::kernels {
namespace {

// Makes `Vectors` vectors of outputs for several pixels at once, which fills the registers and
// lets each weight that is loaded serve them all.
template <int Vectors>
void convolve_outputs(const Convolution layer, const Activations in, const Activations out,
                      int first) {
  constexpr int kPixels = kLanes == 16 ? 8 : 12 / Vectors;
  const float* bias = layer.weights + layer.kernel * layer.kernel * layer.inputs * layer.outputs;
  const int pixels = out.rows * out.cols;
  for (int start = 0, row = 0, col = 0; start < pixels; start += kPixels) {
    const float* from[kPixels];
    float* to[kPixels];
    Floats sums[kPixels][Vectors];
    for (int p = 0; p < kPixels; ++p) {  // Past the end, the last pixel is made again.
      from[p] = in.data + layer.stride * (row * in.row_stride + col * in.col_stride);
      to[p] = out.data + row * out.row_stride + col * out.col_stride + first;
      if (start + p + 1 < pixels && ++col == out.cols) col = 0, ++row;
      for (int v = 0; v < Vectors; ++v) sums[p][v] = load(bias + first + v * kLanes);
    }
    const float* weights = layer.weights + first;
    for (int tap = 0; tap < layer.kernel * layer.kernel; ++tap) {
      const ptrdiff_t at = tap / layer.kernel * in.row_stride + tap % layer.kernel * in.col_stride;
      for (ptrdiff_t i = at; i < at + layer.inputs; ++i, weights += layer.outputs) {
#pragma GCC unroll 12
        for (int p = 0; p < kPixels; ++p) {
          for (int v = 0; v < Vectors; ++v) sums[p][v] += from[p][i] * load(weights + v * kLanes);
        }
      }
    }
#pragma GCC unroll 12
    for (int p = 0; p < kPixels; ++p) {
      for (int v = 0; v < Vectors; ++v) {
        store(to[p] + v * kLanes, layer.rectify ? max(sums[p][v], Floats{}) : sums[p][v]);
      }
    }
  }
}

void convolve(const Convolution& layer, const Activations& in, const Activations& out) {
  int first = 0;
  for (; first + 2 * kLanes <= layer.outputs; first += 2 * kLanes)
    convolve_outputs<2>(layer, in, out, first);
  if (first < layer.outputs) convolve_outputs<1>(layer, in, out, first);
}

}  // namespace
}  // namespace congeal::kernels
