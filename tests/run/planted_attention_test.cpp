// Each of an attention kernel's usual mistakes is caught in 16 bits, in whichever graph it is made.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using TypeAndPass = std::tuple<std::string, std::string>;

class PlantedInAttention : public testing::TestWithParam<TypeAndPass> {
 protected:
  static void expect_caught(const std::string& options, const Strings& faults) {
    const auto& [dtype, pass] = GetParam();
    const Strings command{
        "run", "--no-timing",
        fmt::format("{{op: attention, batch: 2, heads: 4, q_len: 48, kv_len: 48, head_size: 32, "
                    "dtype: {}, pass: {}, {}}}",
                    dtype, pass, options)};
    const OnStandIn healthy(R"({"version": "9.29.0"})", command);
    EXPECT_EQ(healthy.verdicts(), Strings{"pass"}) << healthy.out;
    for (const std::string& action : faults) {
      const OnStandIn faulty(
          fmt::format(R"({{"version": "9.29.0", "faults": [{{"do": "{}", "when": {{"pass": "{}"}}}}]}})",
                      action, pass),
          command);
      EXPECT_EQ(faulty.verdicts(), Strings{"wrong"}) << action << "\n" << faulty.out;
    }
  }
};

TEST_P(PlantedInAttention, Plain) {
  expect_caught("mask: none", {"drop_last_key", "wrong_head", "missing_scale", "unwritten_tile"});
}

TEST_P(PlantedInAttention, CausalAndGrouped) {
  expect_caught("mask: causal, kv_heads: 2",
                {"mask_off_by_one", "drop_last_key", "wrong_head", "missing_scale", "unwritten_tile"});
}

TEST_P(PlantedInAttention, Window) { expect_caught("window: 16", {"mask_off_by_one"}); }

TEST_P(PlantedInAttention, Ragged) {
  expect_caught("ragged: true, q_lengths: [20, 48], kv_lengths: [31, 48], mask: causal_bottom_right",
                {"mask_off_by_one", "drop_last_key", "missing_scale", "unwritten_tile"});
}

TEST_P(PlantedInAttention, BiasAndDropout) {
  expect_caught("bias: [1, 4, 48, 48], dropout: 0.25", {"drop_last_key", "wrong_head", "missing_scale"});
}

TEST_P(PlantedInAttention, Unified) { expect_caught("form: unified", {"wrong_head", "unwritten_tile"}); }

TEST_P(PlantedInAttention, SoftmaxNodes) {
  expect_caught("softmax_nodes: true, mask: causal, window: 16",
                {"mask_off_by_one", "drop_last_key", "missing_scale"});
}

TEST_P(PlantedInAttention, Subgraph) {
  expect_caught("form: unified, mask: causal, bias: [1, 4, 48, 48], dropout: 0.25",
                {"mask_off_by_one", "wrong_head"});
}

// Real kernels err by 0.25% in bf16 and 0.03% in f16, and the limits stay within ten times that.
TEST_P(PlantedInAttention, AnErrorEightTimesTheHonestOne) {
  const auto& [dtype, pass] = GetParam();
  for (const std::string& tensor : pass == "forward" ? Strings{"y"} : Strings{"dq", "dk", "dv"}) {
    const OnStandIn faulty(fmt::format(R"({{"faults": [{{"do": "scale", "tensor": "{}", "percent": {}}}]}})",
                                       tensor, dtype == "bf16" ? 2 : 0.24),
                           {"run", "--no-timing",
                            fmt::format("{{op: attention, batch: 1, heads: 2, q_len: 256, kv_len: 256, "
                                        "head_size: 64, dtype: {}, pass: {}}}",
                                        dtype, pass)});
    EXPECT_EQ(faulty.verdicts(), Strings{"wrong"}) << tensor << "\n" << faulty.out;
  }
}

TEST(Attention, ANanInPaddedKeysBlamesNobody) {
  const OnStandIn run("{}", {"run", "--no-timing",
                             "{op: attention, batch: 1, heads: 1, q_len: 8, kv_len: 8, head_size: 8, "
                             "kv_lengths: 4, dropout: 0.25, data: {v: {cycle: [1, .nan]}}}"});
  EXPECT_EQ(run.verdicts(), Strings{"inconclusive"}) << run.out;
}

INSTANTIATE_TEST_SUITE_P(Every, PlantedInAttention,
                         testing::Combine(testing::Values("f16", "bf16"),
                                          testing::Values("forward", "backward")),
                         [](const auto& each) {
                           return std::get<0>(each.param) + "_" + std::get<1>(each.param);
                         });

}  // namespace
}  // namespace dnnrepro::test
