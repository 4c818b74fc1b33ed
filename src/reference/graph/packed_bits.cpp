#include "reference/graph/packed_bits.hpp"

#include "base/parallel.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kBitsInAByte = 8;
constexpr double kStepsToFindABit = 300;  // from its place in memory, counted as multiply-adds

uint8_t bits_of(double byte) { return static_cast<uint8_t>(static_cast<int8_t>(byte)); }

struct ExpectedByte {
  uint8_t bits = 0;
  uint8_t certain = 0;
};

ExpectedByte expected_byte(const Expected::Fill& fill, const Layout& layout, int64_t byte) {
  ExpectedByte expected;
  for (int64_t bit = 0; bit < kBitsInAByte; ++bit) {
    const int64_t offset = byte * kBitsInAByte + bit;
    const int64_t index = layout.index_near(offset);
    if (layout.offset_of(index) != offset) continue;
    double value = 0;
    double noise = 0;
    fill(index, {&value, 1}, {&noise, 1});
    if (value != 0) expected.bits |= 1U << bit;
    if (noise == 0 && (value == 0 || value == 1)) expected.certain |= 1U << bit;
  }
  return expected;
}

}  // namespace

DType stored_type(const GraphTensor& tensor) { return is_packed(tensor) ? DType::i8 : tensor.type; }

Layout stored_layout(const Graph& graph, const GraphTensor& tensor) {
  Layout layout = graph.layout_of(tensor);
  if (!is_packed(tensor)) return layout;
  return Layout({(layout.extent() + kBitsInAByte - 1) / kBitsInAByte});
}

Tensor unpacked(const Tensor& bytes, const Layout& bits) {
  Tensor booleans(DType::boolean, bits);
  parallel_for(bits.extent(), grain_for(0), [&](int64_t first, int64_t last) {
    for (int64_t at = first; at < last; ++at)
      booleans.memory()[at] = bytes.memory()[at / kBitsInAByte] >> (at % kBitsInAByte) & std::byte{1};
  });
  return booleans;
}

Expected packed(const Expected& booleans, const Layout& bits) {
  Expected bytes{booleans.name, [fill = booleans.fill, bits](int64_t first, std::span<double> values,
                                                             std::span<double> noise) {
                   for (int64_t i = 0; i < std::ssize(values); ++i) {
                     const ExpectedByte expected = expected_byte(fill, bits, first + i);
                     values[i] = std::bit_cast<int8_t>(expected.bits);
                     noise[i] = expected.certain != 0 ? Expected::kInvariant : Expected::kUnknowable;
                   }
                 }};
  bytes.holds = [fill = booleans.fill, bits](int64_t index, double value, const Tensors&) {
    const ExpectedByte expected = expected_byte(fill, bits, index);
    return ((bits_of(value) ^ expected.bits) & expected.certain) == 0;
  };
  bytes.operations_per_element = kBitsInAByte * (booleans.operations_per_element + kStepsToFindABit);
  bytes.doubt = booleans.doubt;
  return bytes;
}

}  // namespace dnnrepro
