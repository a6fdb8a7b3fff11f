#pragma once

#include <cstdint>
#include <type_traits>

namespace congeal {

enum class PixelType { u8, u16, u32, u64, i8, i16, i32, i64, f32, f64 };

/// The PixelType of an arithmetic type.
template <class T>
constexpr PixelType pixel_type_of =
    std::is_floating_point_v<T>
        ? (sizeof(T) == 4 ? PixelType::f32 : PixelType::f64)
        : PixelType((std::is_signed_v<T> ? 4 : 0) + (sizeof(T) == 8 ? 3 : sizeof(T) / 2));

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function>
auto with_pixel_type(PixelType type, Function function) {
  // clang-format off
  switch (type) {
    case PixelType::u8: return function(std::uint8_t{});
    case PixelType::u16: return function(std::uint16_t{});
    case PixelType::u32: return function(std::uint32_t{});
    case PixelType::u64: return function(std::uint64_t{});
    case PixelType::i8: return function(std::int8_t{});
    case PixelType::i16: return function(std::int16_t{});
    case PixelType::i32: return function(std::int32_t{});
    case PixelType::i64: return function(std::int64_t{});
    case PixelType::f32: return function(float{});
    default: return function(double{});
  }
  // clang-format on
}

}  // namespace congeal
