#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace dnnrepro {

enum class DType { f32, f16, bf16, f64, i32 };

DType dtype_named(std::string_view name);
std::string_view name_of(DType type);
int64_t size_of(DType type);

// The largest relative error of one rounding, the spacing of the subnormal numbers, and the largest number.
double unit_roundoff(DType type);
double smallest_step(DType type);
double largest_finite(DType type);
// GPUs may flush anything smaller to zero as they compute.
inline double smallest_normal(DType type) { return smallest_step(type) / unit_roundoff(type) / 2; }
// The type that cuDNN is asked to compute in.
inline DType accumulator_of(DType type) { return type == DType::f64 ? type : DType::f32; }
inline constexpr double kTf32Roundoff = 0x1p-11;

// Both 16-bit types are reached through float, as CUDA's host conversions are, and round to even.
struct Half {
  uint16_t bits = 0;

  Half() = default;
  explicit Half(double value);
  explicit operator double() const {
    const uint32_t magnitude = (bits & 0x7fffU) << 13;
    // The multiplication moves the exponent's bias, and handles subnormal numbers too.
    const uint32_t rebiased = magnitude >= 0x0f800000
                                  ? magnitude | 0x7f800000
                                  : std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
    return std::bit_cast<float>(rebiased | (bits & 0x8000U) << 16);
  }
};

struct BFloat16 {
  uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(double value) {
    const auto wide = std::bit_cast<uint32_t>(static_cast<float>(value));
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
    bits = is_nan ? 0x7fff : static_cast<uint16_t>((wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  }
  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

// Calls visitor with a value of the C++ type that stores `type`.
template <class Visitor>
decltype(auto) with_storage_type(DType type, Visitor&& visitor) {
  switch (type) {
    case DType::f16:
      return visitor(Half());
    case DType::bf16:
      return visitor(BFloat16());
    case DType::f64:
      return visitor(double{});
    case DType::i32:
      return visitor(int32_t{});
    default:
      return visitor(float{});
  }
}

double round_to(DType type, double value);

}  // namespace dnnrepro
