#include "model/case/dtype.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace dnnrepro::test {
namespace {

// A positive 16-bit number by IEEE 754's definition.
double defined_value(int bits, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int exponent = bits >> fraction_bits;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  return std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                    std::max(exponent, 1) - bias - fraction_bits);
}

// Every finite number, the tie above it, and the floats on each side of that tie. The last tie overflows.
template <class Narrow>
void expect_nearest_even(int fraction_bits) {
  const int infinity = 0x7fff >> fraction_bits << fraction_bits;
  for (int bits = 0; bits < infinity; ++bits) {
    const double value = defined_value(bits, fraction_bits);
    const auto tie = static_cast<float>((value + defined_value(bits + 1, fraction_bits)) / 2);
    for (const int sign : {0, 0x8000}) {
      const double factor = sign == 0 ? 1 : -1;
      ASSERT_EQ(Narrow(factor * value).bits, sign | bits);
      ASSERT_EQ(static_cast<double>(Narrow(factor * value)), factor * value);
      ASSERT_EQ(Narrow(factor * tie).bits, sign | (bits + bits % 2));
      ASSERT_EQ(Narrow(factor * std::nextafter(tie, 0.0F)).bits, sign | bits);
      ASSERT_EQ(Narrow(factor * std::nextafter(tie, INFINITY)).bits, sign | (bits + 1));
    }
  }
}

TEST(DType, HalfRoundsToNearestEven) { expect_nearest_even<Half>(10); }

TEST(DType, BFloat16RoundsToNearestEven) { expect_nearest_even<BFloat16>(7); }

TEST(DType, SpecialValuesSurvive) {
  for (const DType type : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    EXPECT_TRUE(std::isnan(round_to(type, NAN)));
    EXPECT_EQ(round_to(type, -INFINITY), -INFINITY);
    EXPECT_TRUE(std::signbit(round_to(type, -0.0)));
  }
}

TEST(DType, StatedPropertiesMatchTheRounding) {
  for (const DType type : {DType::f16, DType::bf16, DType::f32}) {
    SCOPED_TRACE(name_of(type));
    const double u = unit_roundoff(type);
    EXPECT_EQ(round_to(type, 1 + u), 1);
    EXPECT_EQ(round_to(type, 1 + 2 * u), 1 + 2 * u);
    EXPECT_EQ(round_to(type, smallest_step(type)), smallest_step(type));
    EXPECT_EQ(round_to(type, smallest_step(type) / 2), 0);
    EXPECT_EQ(round_to(type, largest_finite(type)), largest_finite(type));
    EXPECT_EQ(round_to(type, largest_finite(type) * (1 + 2 * u)), INFINITY);
    EXPECT_EQ(dtype_named(name_of(type)), type);
  }
}

}  // namespace
}  // namespace dnnrepro::test
