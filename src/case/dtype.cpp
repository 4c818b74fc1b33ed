#include "case/dtype.hpp"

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

constexpr std::array<TypeFacts, 5> kTypeFacts{{
    {"f32", 4, 0x1p-24, 0x1p-149, FLT_MAX},
    {"f16", 2, 0x1p-11, 0x1p-24, 65504},
    {"bf16", 2, 0x1p-8, 0x1p-133, 0x1.fep127},
    {"f64", 8, 0x1p-53, DBL_TRUE_MIN, DBL_MAX},
    {"i32", 4, 0, 0, INT32_MAX},
}};

const TypeFacts& facts_of(DType type) { return kTypeFacts.at(static_cast<size_t>(type)); }

}  // namespace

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

Half::Half(double value) {
  const auto wide = std::bit_cast<uint32_t>(static_cast<float>(value));
  const uint32_t magnitude = wide & 0x7fffffff;
  uint32_t narrow = 0;
  if (magnitude >= 0x47800000) {  // 65,536 and beyond
    narrow = 0x7c00;
  } else if (magnitude < 0x38800000) {  // subnormal: adding 0.5 makes float round at 2^-24
    narrow = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  } else {
    narrow = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  }
  bits = magnitude > 0x7f800000 ? 0x7fff : static_cast<uint16_t>(narrow | (wide >> 16 & 0x8000));
}

double round_to(DType type, double value) {
  return with_storage_type(type, [&]<class T>(T) { return static_cast<double>(static_cast<T>(value)); });
}

}  // namespace dnnrepro
