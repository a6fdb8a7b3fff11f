// Vectors as wide as the instruction set allows, and the only intrinsics in the project. The same
// operations are defined on single numbers, so that one loop serves both.
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/kernels.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace congeal::kernels {
namespace {

using std::ptrdiff_t;

template <class V>
V min(V a, V b) {
  return a < b ? a : b;
}
template <class V>
V max(V a, V b) {
  return a > b ? a : b;
}
/// NaN becomes `low`.
template <class V>
V clamp(V value, V low, V high) {
  return min(max(value, low), high);
}

/// Calls body(n) with `value` as a constant in [0, Most], so that loops over it unroll.
template <int Most, class Body>
void with_constant(int value, Body body) {
  if constexpr (Most > 0) {
    if (value < Most) return with_constant<Most - 1>(value, body);
  }
  body(std::integral_constant<int, Most>{});
}

/// Casts each lane.
template <class To, class From>
To convert_lanes(From from) {
#ifdef __GNUC__
  if constexpr (!std::is_arithmetic_v<From>) {
    return __builtin_convertvector(from, To);
  } else
#endif
    return To(from);
}

#if defined(__AVX512BW__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#elif defined(__GNUC__)
constexpr int kLanes = 4;
#else
constexpr int kLanes = 1;
#endif

template <class T, int N>
struct Lanes {
#ifdef __GNUC__
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
#endif
};
template <class T>
struct Lanes<T, 1> {
  using Type = T;
};
template <class T, int N = kLanes>
using Vector = typename Lanes<T, N>::Type;

using Floats = Vector<float>;
using Ints = Vector<int>;

/// Pixels that a float holds exactly are handled in float lanes, the rest in doubles.
template <class T>
constexpr bool kFitsFloat = std::is_same_v<T, float> || std::is_same_v<T, std::uint8_t> ||
                            (std::is_integral_v<T> && sizeof(T) == 2);

/// How many pixels of a type are handled at once.
template <class T>
constexpr int kLanesOf = kFitsFloat<T> ? kLanes : (kLanes + 1) / 2;

/// The same value in every lane.
template <class V, class T>
V all(T value) {
  return value - V{};
}

template <class V = Floats>
V load(const void* from) {
  V vector;
  memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class T, class V>
void store(T* to, V vector) {
  memcpy(to, &vector, sizeof vector);
}

/// Stores at most `count` lanes.
template <class T, class V>
void store(T* to, V vector, ptrdiff_t count) {
  if (count * sizeof(T) >= sizeof vector) return store(to, vector);
#ifdef __AVX512BW__
  __m512i bytes{};
  memcpy(&bytes, &vector, sizeof vector);
  _mm512_mask_storeu_epi8(to, (1ull << (count * sizeof(T))) - 1, bytes);
#else
  memcpy(to, &vector, count * sizeof(T));
#endif
}

/// From lanes of any type that fits a float. GCC would convert bytes one by one.
template <class T>
Floats to_floats(Vector<T> values) {
  if constexpr (sizeof(T) == 4) {
    return values;
#if defined(__AVX512BW__)
  } else if constexpr (sizeof(T) == 1) {
    return convert_lanes<Floats>(Ints(_mm512_maskz_cvtepu8_epi32(-1, __m128i(values))));
#elif defined(__AVX2__)
  } else if constexpr (sizeof(T) == 1) {
    return convert_lanes<Floats>(Ints(_mm256_cvtepu8_epi32(_mm_loadu_si64(&values))));
#endif
  } else {
    return convert_lanes<Floats>(convert_lanes<Ints>(values));
  }
}

/// To lanes of 8 or 16 bits, for values that fit.
template <class T>
Vector<T> narrow(Ints values) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  if constexpr (sizeof(T) == 1) {
    const auto both = __m256i(values);
    const __m128i words =
        _mm_packs_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
    const __m128i bytes = _mm_packus_epi16(words, words);
    return load<Vector<T>>(&bytes);
  }
#endif
  return convert_lanes<Vector<T>>(values);
}

/// 0, 1, 2, ...
template <class V = Floats>
V iota() {
  if constexpr (std::is_arithmetic_v<V>) {
    return 0;
  } else {
    using Lane = std::decay_t<decltype(V{}[0])>;
    constexpr Lane kCount[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load<V>(kCount);
  }
}

template <int N = kLanes>
float sum_lanes(Vector<float, N> vector) {
  if constexpr (N == 1) {
    return vector;
  } else {
    Vector<float, N / 2> halves[2];
    memcpy(halves, &vector, sizeof vector);
    return sum_lanes<N / 2>(halves[0] + halves[1]);
  }
}

template <int N = kLanes>
float min_lanes(Vector<float, N> vector) {
  if constexpr (N == 1) {
    return vector;
  } else {
    Vector<float, N / 2> halves[2];
    memcpy(halves, &vector, sizeof vector);
    return min_lanes<N / 2>(min(halves[0], halves[1]));
  }
}

/// Bit i is set where a < b in lane i.
inline unsigned less_bits(Floats a, Floats b) {
#if defined(__AVX512BW__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ));
#elif defined(__GNUC__)
  const Ints bits = (a < b) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#else
  return a < b;
#endif
}

inline Floats sqrt_lanes(Floats x) {
#if defined(__AVX512BW__)
  return _mm512_maskz_sqrt_ps(-1, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(x);
#else
  float roots[kLanes];
  store(roots, x);
  for (float& root : roots) root = sqrtf(root);
  return load(roots);
#endif
}

inline Floats abs_lanes(Floats x) { return max(x, -x); }

/// For positive, normal numbers; good to about 1e-6.
inline Floats log2_lanes(Floats x) {
  const Ints bits = load<Ints>(&x), fraction = (bits & 0x7fffff) | 0x3f800000;
  const Floats m = load(&fraction), t = (m - 1.0f) / (m + 1.0f), t2 = t * t;
  const Floats atanh = t * (1.0f + t2 * (1 / 3.0f + t2 * (0.2f + t2 * (1 / 7.0f + t2 / 9.0f))));
  return convert_lanes<Floats>((bits >> 23) - 127) + 2.8853901f * atanh;
}

/// Keeps the compiler from building vectors out of offsets that serve plain loads.
inline ptrdiff_t opaque(ptrdiff_t offset) {
#ifdef __GNUC__
  asm("" : "+r"(offset));
#endif
  return offset;
}

/// pixels[at], for each lane.
template <int N, class T>
Vector<T, N> gather(const T* pixels, Vector<int, N> at) {
  if constexpr (N == 1) {
    return pixels[at];
  } else {
    Vector<T, N> values{};
    for (int i = 0; i < N; ++i) values[i] = pixels[at[i]];
    return values;
  }
}

/// The lanes `First`, `First` + 2, ... of two vectors' worth of values.
template <int First, class T = float, int N = kLanes>
Vector<T, N> every_other(const void* from) {
  using V = Vector<T, N>;
  const auto* values = static_cast<const T*>(from);
#if defined(__GNUC__) && !defined(__clang__)
  using Places = decltype(V{} < V{});
  return __builtin_shuffle(load<V>(values), load<V>(values + N),
                           convert_lanes<Places>(2 * iota<V>()) + First);
#else
  T picked[N];
  for (int i = 0; i < N; ++i) picked[i] = load<T>(values + 2 * i + First);
  return load<V>(picked);
#endif
}

/// Asks for the cache line at `bytes` past `base`, which need not be valid memory.
inline void prefetch([[maybe_unused]] const void* base, [[maybe_unused]] ptrdiff_t bytes) {
#ifdef __GNUC__
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
#endif
}

/// Two neighbouring pixels for each lane.
template <class V>
struct Pair {
  V left, right;
};

/// Splits lanes that each hold two integers of type T, the left one in the low bits.
template <class T>
Pair<Floats> unpack(Ints packed) {
  constexpr int kBits = 8 * sizeof(T), kLow = (1 << kBits) - 1;
  constexpr int kSign = std::is_signed_v<T> ? 1 << (kBits - 1) : 0;
  return {convert_lanes<Floats>(((packed & kLow) ^ kSign) - kSign),
          convert_lanes<Floats>((((packed >> kBits) & kLow) ^ kSign) - kSign)};
}

/// Where a register can be indexed, kWindow pixels of a row are loaded whole and permuted, which is
/// several times faster than loading them one by one.
#ifdef __AVX512BW__
constexpr int kWindow = 32;

/// Lanes of window[at] and window[at + 1], of which only the first `count` pixels are read: as
/// floats, or for integers packed in 16 bits each.
template <class T>
auto window_pairs(const T* window, int count, Ints at) {
  const auto inside = __mmask32((1ull << count) - 1);
  if constexpr (sizeof(T) == 4) {
    const __m512 low = _mm512_maskz_loadu_ps(__mmask16(inside), window);
    const __m512 high = _mm512_maskz_loadu_ps(__mmask16(inside >> 16), window + 16);
    return Pair<Floats>{_mm512_permutex2var_ps(low, __m512i(at), high),
                        _mm512_permutex2var_ps(low, __m512i(at + 1), high)};
  } else {
    const __m512i words = sizeof(T) == 2
                              ? _mm512_maskz_loadu_epi16(inside, window)
                              : _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(inside, window));
    return Ints(_mm512_permutexvar_epi16(__m512i(at | (at + 1) << 16), words));
  }
}
#else
constexpr int kWindow = 0;
template <class T>
Ints window_pairs(const T* window, int count, Ints at);
#endif

}  // namespace
}  // namespace congeal::kernels
