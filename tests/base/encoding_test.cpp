#include "base/encoding.hpp"

#include <gmock/gmock.h>

namespace dnnrepro::test {
namespace {

TEST(TextDecoding, Utf16MayBeCutAnywhere) {
  const std::string_view wide(
      "\xff\xfe"
      "a\0\x02\x25\n\0",
      8);
  for (size_t cut = 2; cut <= wide.size(); ++cut) {
    TextDecoder decoder;
    std::string text(decoder.decode(wide.substr(0, cut)));
    EXPECT_EQ(text.append(decoder.decode(wide.substr(cut))), "a│\n");
  }
  EXPECT_EQ(TextDecoder().decode({"\xfe\xff\0z", 4}), "z");
  EXPECT_EQ(TextDecoder().decode("\ufeffz"), "z");
}

}  // namespace
}  // namespace dnnrepro::test
