// The hot loops, as the rest of the core sees them. They are compiled once for each instruction
// set, so they take only pointers and plain structs: an inline function shared with other code
// could be linked in its AVX form.
#pragma once

#include <cstddef>
#include <cstdint>

#include "congeal/pixel_type.hpp"

namespace congeal::kernels {

/// Arrays of samples have a multiple of this length, which every instruction set's lanes divide.
constexpr int kBlock = 16;
/// How many arrays are best read side by side.
constexpr std::size_t kStreams = 8;
/// The most columns that a least-squares system may have.
constexpr int kMostColumns = 14;
/// An axis no longer than this has no rim to spare, and takes one-sided differences at its ends.
constexpr int kThinAxis = 4;

/// One channel of an image. Strides are in elements.
struct Source {
  const void* data;
  PixelType type;
  int shape[3];
  std::ptrdiff_t strides[3];
};

/// A box of output pixels of the source's type. `valid` may be null; it has the same strides.
struct Target {
  void* data;
  std::uint8_t* valid;
  int shape[3];
  std::ptrdiff_t strides[2];
};

struct Range {
  double low, high;
};

/// The order for a source of floats that are the coefficients of a cubic O-MOMS spline.
constexpr int kSpline = 4;

struct Resampling {
  const double* source_from_target;  ///< 4 x 4, row-major.
  int order;                         ///< 0, 1, 3 or kSpline.
  /// Positions `reach` or more beyond the outermost pixel centres take `fill`.
  double reach, fill;
  Range range;  ///< Cubic results are clipped to this.
  /// So many channels of floats share the positions. Each follows the last by these steps.
  int channels = 1;
  std::ptrdiff_t source_step = 0, target_step = 0;
  /// Or so many channels are interleaved, in source and target, whose strides still count pixels.
  /// Unless the order is 0, they are 3 or 4 of bytes or floats, in one plane of two columns or
  /// more, under linear interpolation.
  int interleaved = 1;
};

/// A symmetric filter along one axis, of which every `step`-th output is kept.
struct Taps {
  static constexpr int kMostRadius = 12;
  int radius, step;
  float weights[kMostRadius + 1];  ///< From the centre outwards.
};

/// Running sums over a stack of samples.
struct Sums {
  float *count, *values, *squares;
};

/// The distribution fitted to each pixel stack.
enum class Density { uniform, student, bernoulli, multinomial };

/// Columns of a linear system, each `stride` floats after the one before.
struct Columns {
  float* data;
  std::ptrdiff_t stride;
  int count;
};

/// The residual of sample v is r = v - gain * mean - offset, and its weight is
/// u = weight / (1 + softness * weight * r^2). `energy` is the mean's squared gradient.
struct Residual {
  const float *samples, *mean, *weight, *energy;
  float gain, offset, softness;
};

/// One layer of a network, on pixels whose channels are adjacent.
struct Convolution {
  /// [kernel row][kernel col][input][output], then a bias for each output.
  const float* weights;
  int inputs, outputs;  ///< `outputs` is a multiple of kBlock.
  int kernel, stride;
  bool rectify;
};

/// Such pixels. Strides are in floats.
struct Activations {
  float* data;
  int rows, cols;
  std::ptrdiff_t row_stride, col_stride;
};

struct Kernels {
  /// The source needs offsets that fit in 31 bits and, unless the order is 0, adjacent columns.
  void (*resample)(const Source&, const Resampling&, const Target&);

  /// The range of the finite pixels; low > high if there are none.
  Range (*range)(const Source&);
  /// out = (pixel - offset) * scale, packed, NaN where not finite. Returns whether any is NaN.
  bool (*convert)(const Source&, double offset, double scale, float* out);
  /// Copies a channel to adjacent columns, with the given strides of planes and rows.
  void (*copy)(const Source&, void* out, const std::ptrdiff_t* out_strides);
  /// Makes packed channels of `size` pixels each, one after another, into interleaved ones.
  void (*interleave)(const void* planes, PixelType, int channels, std::ptrdiff_t size, void* out);
  /// Adds to packed sums the finite pixels of `count` (<= kStreams) planes of one shape and type,
  /// where their masks (u8 with adjacent columns, or with null data) are nonzero.
  void (*add_pixels)(const Source* planes, const Source* masks, int count, double* sum,
                     float* seen);

  /// Separable filtering of a packed volume, its edges mirrored. `scratch` holds one plane and
  /// kBlock rows of shape[2] + 4 kBlock floats.
  void (*filter)(const float* in, const int* shape, const Taps* taps, float* out, float* scratch);
  /// fine -= coarse, then coarse = fine^2. Returns the mean of the squares that are not NaN.
  double (*band_pass)(float* fine, float* coarse, std::ptrdiff_t size);
  /// band /= sqrt(power + floor).
  void (*normalise)(float* band, const float* power, float floor, std::ptrdiff_t size);

  /// Adds the samples that are not NaN, from `first` on, of `count` arrays.
  void (*add_samples)(const float* const* arrays, int count, std::ptrdiff_t first, int size,
                      const Sums&);
  /// out = the sums of: squared deviations within stacks; their degrees of freedom; and 1 for each
  /// stack of two or more. Each is times `mask`.
  void (*pool_stacks)(const Sums&, const float* mask, int size, double* out);
  /// Each stack's mean (NaN if empty) and weight, times `mask`. `variance` is the pooled variance.
  /// Returns the sum of the entropies in bits, each times its mask.
  double (*fit_stacks)(const Sums&, const float* mask, int size, Density, float variance,
                       float* mean, float* weight);
  /// For rows [first, last) of a packed box of `values`: a column of gradient . flow for each
  /// generator (4 x 4, in the box's indices), then the values, then ones; and the squared gradient.
  /// Where there is no gradient, as on the rim, all these and `weight` become 0.
  void (*steepest_descent)(const float* values, const int* shape, int first, int last,
                           const float* generators, const Columns&, float* energy, float* weight);
  /// out[i * count + j] = sum of weight * column i * column j.
  void (*gram)(const Columns&, const float* weight, int size, double* out);
  /// out = the sums of: u r column k, for each k; u energy; u energy weight r^2.
  void (*project)(const Residual&, const Columns&, int size, double* out);
  /// With a and b the central differences, `step` apart, of the samples and of the mean without
  /// `own` (null if not in it): out = the sums, where `weight` is not 0, of ab, aa, bb,
  /// (ab)^2, and ab times that of the next sample.
  void (*compare_detail)(const float* samples, const float* own, const float* mean,
                         const float* count, const float* weight, int step, int size, double* out);

  /// Output (0, 0) is made from the window that starts at input (0, 0).
  void (*convolve)(const Convolution&, const Activations& in, const Activations& out);

  /// Adds to out[shift] the sum of a[p] * b[p + shift], for shifts in [0, shifts) on each axis. All
  /// are packed; b has shape + shifts - 1, and shifts[2] is a multiple of kBlock.
  void (*correlate)(const float* a, const int* shape, const float* b, const int* shifts,
                    float* out);
};

/// The best kernels that this processor runs.
const Kernels& get();

}  // namespace congeal::kernels
