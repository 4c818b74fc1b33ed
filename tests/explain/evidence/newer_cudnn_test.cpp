// Programs on a cuDNN whose graphs are newer, or less precise, than the first ones that dnnrepro met.
#include <gmock/gmock.h>

#include "explain/evidence/watched.hpp"

namespace dnnrepro::test {
namespace {

class NewerCudnn : public Watched {
 protected:
  // The case's own verdict is of no interest here.
  Strings program(const std::string& workload) const {
    Strings command{"sh", "-c", R"("$@" >/dev/null 2>&1; true)", "sh"};
    std::ranges::move(runner({workload}), std::back_inserter(command));
    return command;
  }
};

const std::string kNested =
    "{op: attention, batch: 1, heads: 2, q_len: 24, kv_len: 24, head_size: 8, form: unified, mask: causal";

TEST_F(NewerCudnn, NestedAttentionIsScannedAndChecked) {
  use(R"({"version": "9.29.0"})");
  EXPECT_EQ(blame(program(kNested + ", bias: [1, 1, 24, 24]}")), "none");
  EXPECT_EQ(answer_["calls"]["scanned"], 2);
  EXPECT_EQ(answer_["calls"]["checked"], 2);
  EXPECT_EQ(blame(program(kNested + ", data: {k: {cycle: [1, 2, .nan]}}}")), "caller nonfinite-input");
  use(R"({"version": "9.29.0", "faults": [{"do": "mask_off_by_one"}]})");
  EXPECT_EQ(blame(program(kNested + ", pass: inference}")), "cudnn defect");
}

TEST_F(NewerCudnn, PagedAttentionIsNoMistake) {
  EXPECT_EQ(blame(program("graph/paged-attention")), "none");
  EXPECT_EQ(answer_["calls"]["checked"], 1);
}

TEST_F(NewerCudnn, AGraphThatIsNotUnderstoodIsUncheckedAndStillScanned) {
  const std::string product =
      "{op: graph, tensors: {a: [1, 8, 8]}, nodes: [{op: matmul, a: a, b: a, out: y}]}";
  use(R"({"unknown_key": "novel"})");
  explain(program(product));
  EXPECT_EQ(answer_["calls"]["scanned"], 1);
  EXPECT_EQ(answer_["calls"]["unchecked_because"], Json({{"a matmul node with the unknown key novel", 1}}));
  use(R"({"unknown_key": "novel", "faults": [{"do": "nan"}]})");
  EXPECT_EQ(blame(program(product)), "unknown");
  EXPECT_THAT(answer_["conclusion"].get<std::string>(), testing::HasSubstr("non-finite"));
}

TEST_F(NewerCudnn, ImprecisionIsNotBlamedButWhatItHidesIs) {
  const std::string conv = "{op: conv, shape: [2, 128, 6, 6], filters: 8, kernel: 3, dtype: f16, only: y}";
  use(fault("half_accumulate", R"("shape": {"from": 100})"));
  EXPECT_EQ(blame(program(conv)), "none");
  EXPECT_EQ(answer_["calls"]["unchecked"], 0);
  use(R"({"faults": [{"do": "half_accumulate", "when": {"shape": {"from": 100}}},
                     {"do": "drop_last", "when": {"shape": {"from": 100}}}]})");
  EXPECT_EQ(blame(program(conv)), "cudnn defect");
  use(R"({"faults": [{"do": "half_accumulate"}, {"do": "drop_last"}]})");
  EXPECT_EQ(blame(program(conv)), "environment");
}

TEST_F(NewerCudnn, AnEmptySequenceIsLegalFrom925) {
  const std::string empty =
      "{op: attention, batch: 2, heads: 1, q_len: 8, kv_len: 8, head_size: 8, kv_lengths: [0, 8], pass: "
      "inference}";
  for (const auto& [version, expected] : {std::pair{"9.24.0", "caller"}, {"9.25.0", "cudnn"}}) {
    use(fmt::format(R"({{"version": "{}", "faults": [{{"do": "corrupt"}}]}})", version));
    const Finished run = run_dnnrepro({"run", empty, "--cudnn", stand_in_->folder()});
    EXPECT_EQ(run.status, 1);
    EXPECT_EQ(has_text(run.out, "need not be cuDNN's fault"), expected == std::string("caller")) << version;
  }
}

}  // namespace
}  // namespace dnnrepro::test
