#include "model/case/dtype.hpp"

#include <array>
#include <cfloat>
#include <cmath>
#include <stdexcept>

namespace dnnrepro {
namespace {

struct TypeFacts {
  std::string_view name;
  int64_t size;
  double roundoff;
  double smallest;
  double largest;
};

constexpr std::array<TypeFacts, 10> kTypeFacts{{
    {"f32", 4, 0x1p-24, 0x1p-149, FLT_MAX},
    {"f16", 2, 0x1p-11, 0x1p-24, 65504},
    {"bf16", 2, 0x1p-8, 0x1p-133, 0x1.fep127},
    {"f64", 8, 0x1p-53, DBL_TRUE_MIN, DBL_MAX},
    {"i32", 4, 0, 0, INT32_MAX},
    {"i64", 8, 0, 0, 0x1p63},
    {"i8", 1, 0, 0, 127},
    {"bool", 1, 0, 0, 1},
    {"fp8_e4m3", 1, 0x1p-4, 0x1p-9, 448},
    {"fp8_e5m2", 1, 0x1p-3, 0x1p-16, 57344},
}};

const TypeFacts& facts_of(DType type) { return kTypeFacts.at(static_cast<size_t>(type)); }

}  // namespace

const Strings& dtype_names() {
  static const Strings names =
      map_each(kTypeFacts, [](const TypeFacts& type) { return std::string(type.name); });
  return names;
}

DType dtype_named(std::string_view name) {
  for (size_t i = 0; i < kTypeFacts.size(); ++i) {
    if (kTypeFacts[i].name == name) return static_cast<DType>(i);
  }
  throw std::logic_error("no such dtype");
}

std::string_view name_of(DType type) { return facts_of(type).name; }
int64_t size_of(DType type) { return facts_of(type).size; }
double unit_roundoff(DType type) { return facts_of(type).roundoff; }
double smallest_step(DType type) { return facts_of(type).smallest; }
double largest_finite(DType type) { return facts_of(type).largest; }

// The codes count the numbers upwards from 0: first the subnormal ones, then each binade's.
uint8_t to_fp8(DType type, double value) {
  if (std::isnan(value)) return 0x7f;
  const double per_binade = 1 / unit_roundoff(type) / 2;
  const double steps =
      std::min<double>(std::abs(static_cast<float>(value)), largest_finite(type)) / smallest_step(type);
  const int binade = steps < 2 * per_binade ? 0 : std::ilogb(steps / per_binade);
  const auto code = static_cast<int>(binade * per_binade + std::nearbyint(std::ldexp(steps, -binade)));
  return static_cast<uint8_t>(code | (std::signbit(value) ? 0x80 : 0));
}

double from_fp8(DType type, uint8_t bits) {
  const auto per_binade = static_cast<int>(1 / unit_roundoff(type) / 2);
  const int code = bits & 0x7f;
  const int binade = std::max(code / per_binade - 1, 0);
  double magnitude =
      (code - binade * per_binade) * smallest_step(type) * static_cast<double>(int64_t{1} << binade);
  if (magnitude > largest_finite(type)) magnitude = type == DType::fp8_e5m2 && code == 0x7c ? INFINITY : NAN;
  return (bits & 0x80) != 0 ? -magnitude : magnitude;
}

double round_to(DType type, double value) {
  return with_storage_type(type, [&]<class T>(T) { return static_cast<double>(static_cast<T>(value)); });
}

}  // namespace dnnrepro
