#pragma once

#include "base/text.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace dnnrepro {

enum class DType { f32, f16, bf16, f64, i32, i64, i8, boolean, fp8_e4m3, fp8_e5m2 };

const Strings& dtype_names();  // in the order of DType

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
inline bool is_real(DType type) { return unit_roundoff(type) > 0; }
// Tensors of these types hold lengths, labels, offsets and seeds, which a case's parameters fix.
inline bool is_index(DType type) { return type == DType::i32 || type == DType::i64; }

inline constexpr double kTf32Roundoff = 0x1p-11;

// Both 16-bit types are reached through float, as CUDA's host conversions are, and round to even.
// Not Eigen::half, which stores another NaN than CUDA does, and is up to three times slower in dense loops.
struct Half {
  uint16_t bits = 0;

  Half() = default;
  explicit Half(double value) {
    const auto wide = std::bit_cast<uint32_t>(static_cast<float>(value));
    const uint32_t magnitude = wide & 0x7fffffff;
    uint32_t narrow = 0;
    if (magnitude >= 0x47800000) {  // 65,536 and beyond
      narrow = 0x7c00;
    } else if (magnitude < 0x38800000) {  // subnormal: adding 0.5 makes float round at 2^-24
      narrow =
          std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
    } else {
      narrow = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    bits = magnitude > 0x7f800000 ? 0x7fff : static_cast<uint16_t>(narrow | (wide >> 16 & 0x8000));
  }
  explicit operator double() const {
    const uint32_t magnitude = (bits & 0x7fffU) << 13;
    // The multiplication moves the exponent's bias, and handles subnormal numbers too.
    const uint32_t rebiased = magnitude >= 0x0f800000
                                  ? magnitude | 0x7f800000
                                  : std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
    return std::bit_cast<float>(rebiased | (bits & 0x8000U) << 16);
  }
};

// Not Eigen::bfloat16, which is slower over contiguous tensors and stores another NaN.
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

// Both 8-bit types round to even, and stop at their largest number, as cuDNN's conversions do.
uint8_t to_fp8(DType type, double value);
double from_fp8(DType type, uint8_t bits);

template <DType kType>
struct Fp8 {
  uint8_t bits = 0;

  Fp8() = default;
  explicit Fp8(double value) : bits(to_fp8(kType, value)) {}
  explicit operator double() const { return from_fp8(kType, bits); }
};

// A byte that stops at the ends of its range.
template <int kLeast, int kMost>
struct Byte {
  int8_t bits = 0;

  Byte() = default;
  explicit Byte(double value)
      : bits(static_cast<int8_t>(std::isnan(value) ? 0 : std::clamp<double>(value, kLeast, kMost))) {}
  explicit operator double() const { return bits; }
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
    case DType::i64:
      return visitor(int64_t{});
    case DType::i8:
      return visitor(Byte<-128, 127>());
    case DType::boolean:
      return visitor(Byte<0, 1>());
    case DType::fp8_e4m3:
      return visitor(Fp8<DType::fp8_e4m3>());
    case DType::fp8_e5m2:
      return visitor(Fp8<DType::fp8_e5m2>());
    default:
      return visitor(float{});
  }
}

double round_to(DType type, double value);

}  // namespace dnnrepro
