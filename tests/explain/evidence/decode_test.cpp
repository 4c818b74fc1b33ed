#include "explain/evidence/decode.hpp"

#include <gmock/gmock.h>

#include "explain/preload/fields.hpp"

namespace dnnrepro::test {
namespace {

std::string encoded_softmax() {
  using namespace watcher;
  std::string body;
  append_field(body, 0, FieldKind::descriptor, "cudnnSoftmaxForward");
  append_field(body, 1, FieldKind::descriptor, "srcDesc");
  append_field(body, 2, FieldKind::enumerator, "dataType", "CUDNN_DATA_", "HALF");
  append_field(body, 2, FieldKind::list, "dimA", bytes_of(std::array{2, 3}));
  append_field(body, 2, FieldKind::list, "strideA", bytes_of(std::array{3, 1}));
  append_field(body, 1, FieldKind::real, "alpha", bytes_of(0.1));
  append_field(body, 1, FieldKind::pinned_pointer, "srcData", bytes_of(uint64_t{0x104}));
  return body;
}

TEST(Decode, GivesTheArgumentsThatReadersExpect) {
  const Call call = call_in(decode_fields(encoded_softmax()));
  EXPECT_EQ(call.function, "cudnnSoftmaxForward");
  EXPECT_EQ(call.arguments["srcDesc"].tensor().dtype, "CUDNN_DATA_HALF");
  EXPECT_EQ(call.arguments["srcDesc"].tensor().strides, (Ints{3, 1}));
  EXPECT_EQ(call.arguments["alpha"].real(), 0.1);
  const auto pointer = std::get<Argument::Pointer>(call.arguments["srcData"].value);
  EXPECT_EQ(pointer.address, 0x104U);
  EXPECT_EQ(pointer.memory, Argument::Pointer::Memory::pinned);
}

TEST(Decode, DropsAFieldThatIsCutShort) {
  const std::string body = encoded_softmax();
  for (size_t bytes = 0; bytes < body.size(); ++bytes)
    EXPECT_EQ(call_in(decode_fields(body.substr(0, bytes))).arguments.find("srcData"), nullptr) << bytes;
}

}  // namespace
}  // namespace dnnrepro::test
