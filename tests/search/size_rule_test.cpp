#include "search/size_rule.hpp"

#include <gmock/gmock.h>

#include "base/hash.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

SizeRule rule_for(int64_t first, const std::function<bool(int64_t)>& fails, int64_t step = 1) {
  return find_size_rule(first, first - step, first, [&](int64_t value) {
    return value % step == 0 ? std::optional(fails(value)) : std::nullopt;
  });
}

TEST(SizeRules, SayWhatHolds) {
  EXPECT_EQ(rule_for(64, [](int64_t n) { return n % 128 == 64; }).condition(), "64 modulo 128");
  EXPECT_EQ(rule_for(32, [](int64_t n) { return n % 32 == 0; }).condition(), "a multiple of 32");
  EXPECT_EQ(rule_for(65, [](int64_t n) { return n > 64 && n % 8 != 0; }).condition(),
            "not a multiple of 8, from 65 on");
  EXPECT_EQ(rule_for(
                40, [](int64_t n) { return n % 64 >= 40; }, 8)
                .condition(),
            "40 to 56 modulo 64");
  EXPECT_EQ(rule_for(65536, [](int64_t n) { return n >= 65536; }).kind, SizeRule::Kind::from);
}

TEST(SizeRules, AreNotMadeUpWhereNoneFits) {
  const SizeRule one_value = rule_for(64, [](int64_t n) { return n == 64; });
  EXPECT_EQ(one_value.kind, SizeRule::Kind::unknown);
  EXPECT_THAT(one_value.tried_values(false), testing::Contains(65));
  EXPECT_EQ(rule_for(10, [](int64_t n) { return n >= 10 && n < 300; }).kind, SizeRule::Kind::unknown);
  EXPECT_EQ(rule_for(7, [](int64_t n) { return n % 7 == 0; }).kind, SizeRule::Kind::unknown);
  EXPECT_EQ(find_size_rule(9, 8, 9, [](int64_t) { return std::nullopt; }).kind, SizeRule::Kind::unknown);
}

TEST(SizeRules, HoldForTheOriginalSizeAndForSmallerOnes) {
  EXPECT_EQ(find_size_rule(10, 9, 20, [](int64_t n) { return n % 16 == 4 || n % 16 == 10; }).kind,
            SizeRule::Kind::unknown);
  EXPECT_EQ(rule_for(7, [](int64_t n) { return n > 1 && (n + 1) % 8 < 3; }).condition(),
            "not 2 to 6 modulo 8, from 7 on");
}

TEST(SizeRules, AreFoundForEveryRunOfResidues) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const int64_t period = int64_t{1} << random.between(1, 9);
    const int64_t first = random.between(2, 700);
    const int64_t length = random.between(1, period - 1);
    const SizeRule rule =
        rule_for(first, [&](int64_t n) { return n >= first && (n - first) % period < length; });
    ASSERT_EQ(rule.period, period) << first << " " << length;
    ASSERT_EQ(rule.length, length);
  }
}

const char* const kLowBias =
    "{op: attention, batch: 1, heads: 1, q_len: 6, kv_len: 40, head_size: 8, bias: [1, 1, 6, 40], data: "
    "{bias: "
    "{constant: -200}}}";

TEST(ShrunkRules, NameThePeriodAndStayClearOfASecondDefect) {
  const OnStandIn shrunk(R"({"faults": [
      {"do": "nan", "tensor": "dq", "when": {"kv_len": {"modulo": 16, "is": 8}}},
      {"do": "nan", "tensor": "dk", "when": {"q_len": 1}}]})",
                         {"shrink", kLowBias});
  EXPECT_THAT(shrunk.out,
              HasSubstr("fails when the number of keys is 8 modulo 16: it fails with 8, 24, 40 and 56, "
                        "and passes with 7, 9,"));
  EXPECT_EQ(shrunk.json["case"]["q_len"], 2);
}

std::string workarounds_for(const std::string& settings, const std::string& c) {
  const TempFolder folder;
  return OnStandIn(settings, {"explain", c, "--out", folder / "report"}).json["workarounds"].dump();
}

TEST(TriedWorkarounds, PadTheOriginalAndTheSmallestCase) {
  const std::string all =
      workarounds_for(fault("nan", R"("kv_len": {"modulo": 16, "is": 8})", R"("tensor": "dq")"), kLowBias);
  EXPECT_THAT(all, HasSubstr("Pad the number of keys to a multiple of 16."));
  EXPECT_THAT(all, HasSubstr("the original call passes with it; the smallest case passes with it"));
}

TEST(TriedWorkarounds, SayWhenTheOriginalStillFails) {
  const std::string all = workarounds_for(R"({"faults": [
      {"do": "corrupt", "when": {"layout": "nhwc"}}, {"do": "corrupt", "when": {"shape": {"from": 50}, "algo": "log"}}]})",
                                          "{op: softmax, shape: [2, 50, 3], layout: nhwc, algo: log}");
  EXPECT_THAT(all, HasSubstr("Put the channels first in memory."));
  EXPECT_THAT(all, HasSubstr("the original call still FAILS with it; the smallest case passes with it"));
}

TEST(TriedWorkarounds, AreWhatAPersonWouldChangeOrNothing) {
  EXPECT_THAT(workarounds_for(fault("corrupt", R"("op": "conv", "dtype": "bf16")"),
                              "{op: conv, shape: [2, 5, 3], filters: 2, kernel: 1, dtype: bf16}"),
              HasSubstr("Run this op in f32."));
  const std::string all =
      workarounds_for(fault("corrupt", "", R"("if_input": {"tensor": "x", "below": -50})"),
                      "{op: softmax, shape: [2, 5, 3], pass: forward, data: {x: {constant: -60}}}");
  EXPECT_THAT(all, Not(HasSubstr("large values")));
}

}  // namespace
}  // namespace dnnrepro::test
