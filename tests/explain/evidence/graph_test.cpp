// Calls that a CUDA graph replays, later calls, and calls that are too large to keep whole.
#include <gmock/gmock.h>

#include "explain/evidence/capture.hpp"
#include "explain/evidence/watched.hpp"

namespace dnnrepro::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Replays = Watched;

const std::string kBelowFifty = R"("if_input": {"tensor": "x", "below": -50}, "tensor": "y")";

TEST_F(Replays, AreScannedAndCheckedAndComputeTheSameBits) {
  const Strings program = caller("record replay 30 linger 40 bits");
  EXPECT_EQ(blame(program), "none") << run_.err;
  for (const char* count : {"seen", "scanned", "in_graphs"}) EXPECT_EQ(answer_["calls"][count], 140) << count;
  EXPECT_GE(answer_["calls"]["checked"], 1);
  EXPECT_EQ(run_.out, run_process(program, variables()).out);
}

TEST_F(Replays, ANanThatCudnnMakesInOneIsCudnns) {
  use(fault("nan", R"("op": "batchnorm")", kBelowFifty));
  EXPECT_EQ(blame("steps 1 record replay 500 x -80 replay 1 reset replay 20"), "cudnn defect") << run_.err;
  EXPECT_EQ(answer_["call"]["in_graph"], true);
  EXPECT_EQ(answer_["call"]["step"], 501);
}

TEST_F(Replays, ANanOfTheProgramsOwnIsTheCallers) {
  EXPECT_EQ(blame("record replay 9 x nan replay 1 forward"), "caller nonfinite-input") << run_.err;
  EXPECT_THAT(run_.err, HasSubstr("in a CUDA graph, at replay 10"));
  EXPECT_EQ(blame("record replay 9 x nan forward replay 1"), "caller nonfinite-input");
  EXPECT_EQ(answer_["call"]["in_graph"], false);
}

TEST_F(Replays, InAGraphThatCudnnPopulatesAndUpdates) {
  EXPECT_EQ(blame("populate replay 3 sleep 1000 update replay 4"), "none") << run_.err;
  EXPECT_EQ(answer_["calls"]["in_graphs"], 7);
  EXPECT_EQ(answer_["calls"]["unchecked"], 0) << run_.err;
  EXPECT_EQ(blame("populate replay 3 update replay 4 x nan replay 1"), "caller nonfinite-input") << run_.err;
}

TEST_F(Replays, AFaultIsPlacedInItsCall) {
  use(fault("illegal_address", R"("op": "batchnorm", "shape": {"from": 100})"));
  EXPECT_EQ(blame("batch 200 record replay 1 exit 1"), "cudnn defect") << run_.err;
  EXPECT_EQ(answer_["call"]["pass"], "forward");
}

TEST_F(Replays, ABackwardCallIsNotCheckedWithAnotherReplaysInputs) {
  EXPECT_EQ(blame("record-softmax replay 1 sleep 500 x 3 linger 30"), "none") << run_.err;
  EXPECT_THAT(run_.err, HasSubstr("only the forward call was given x"));
}

// The kernels can start early only from Hopper on, and the stand-in refuses that code on an older GPU.
TEST_F(Replays, AndOtherCallsAreScannedOnAnOlderGpu) {
  use(R"({"capability": 75})");
  EXPECT_EQ(blame("steps 3 record replay 3 x nan forward"), "caller nonfinite-input") << run_.err;
  EXPECT_EQ(answer_["calls"]["scanned"], answer_["calls"]["seen"]);
}

using LaterCalls = Watched;

TEST_F(LaterCalls, ThatTurnWrongAreFound) {
  use(fault("scale", R"("op": "batchnorm")", kBelowFifty + R"(, "percent": 2000)"));
  for (const char* words : {"steps 20 x -80 linger 6000", "record replay 100 x -80 linger 6000"}) {
    EXPECT_EQ(blame(words, {"--stop"}), "cudnn defect") << run_.err;
    EXPECT_GE(answer_["calls"]["sampled"], 1);
  }
}

Strings while_dnnrepro_stands_still(Strings program) {
  program.insert(
      program.begin(),
      {"sh", "-c", R"(kill -STOP $PPID; timeout 60 "$@"; status=$?; kill -CONT $PPID; exit $status)", "sh"});
  return program;
}

TEST_F(LaterCalls, GoOnWhileDnnreproStandsStill) {
  EXPECT_EQ(blame(while_dnnrepro_stands_still(caller("steps 50 shapes 600 record replay 50"))), "none")
      << run_.err;
  EXPECT_EQ(answer_["calls"]["scanned"], 800);
}

TEST_F(Replays, ThatEndBeforeEachCallGaveASampleSaySo) {
  EXPECT_EQ(blame(while_dnnrepro_stands_still(caller("record replay 50"))), "none") << run_.err;
  EXPECT_THAT(run_.err, HasSubstr("Not checked: 1 (its CUDA graph's replays ended before its turn came)"));
}

class Slices : public Watched {
 protected:
  Captured watch(const std::string& workload) {
    Strings program = runner({workload});
    program.insert(program.begin(), {"sh", "-c", R"("$@" >/dev/null; true)", "sh"});
    return capture(
        program, {.output_to_stderr = true, .checks = true, .whole_call_bytes = 1, .variables = variables()});
  }
};

const std::string kHeads =
    "{op: attention, batch: 3, heads: 4, kv_heads: 2, q_len: 16, kv_len: 24, head_size: 8, ";

TEST_F(Slices, OfEveryLayoutAreRight) {
  for (const std::string& workload :
       {kHeads + "mask: causal, layout: bshd, pass: forward}",
        kHeads + "bias: [1, 4, 16, 24], pass: inference}",
        kHeads + "ragged: true, q_lengths: [16, 3, 9], kv_lengths: [2, 24, 11], pass: inference}",
        std::string("graph/paged-attention"),
        std::string("{op: conv, shape: [4, 4, 5, 5], filters: 4, kernel: 3, layout: nhwc, pass: forward}")}) {
    use("{}");
    const Captured healthy = watch(workload);
    EXPECT_EQ(healthy.coverage.checked, 1) << workload << coverage_text(healthy);
    EXPECT_TRUE(healthy.incidents.empty()) << workload;
    use(fault("scale", "", R"("percent": 50)"));
    const Captured wrong = watch(workload);
    ASSERT_FALSE(wrong.incidents.empty()) << workload;
    EXPECT_THAT(wrong.incidents[0].detail, HasSubstr("which alone could be kept"));
  }
}

TEST_F(Slices, TheOneWithTheNanIsKept) {
  use(fault("nan", R"("op": "attention")", R"("tensor": "dq", "if_input": {"tensor": "q", "below": -50})"));
  Strings q(size_t{3} * 4 * 16 * 8, "0.25");
  q[((1 * 4 + 1) * 16 + 9) * 8 + 3] = "-60";
  const Captured run = watch(kHeads + "layout: bshd, data: {q: {values: [" + join(q) + "]}}}");
  ASSERT_FALSE(run.incidents.empty());
  const Incident& incident = run.incidents[0];
  EXPECT_THAT(incident.detail,
              AllOf(HasSubstr("dq[0, 1, 9, 3] is nan"), HasSubstr("sample 1 and group 0 of the 2")));
  ASSERT_NE(incident.snapshot, nullptr) << coverage_text(run);
  const Case kept = incident.snapshot->workload();
  EXPECT_EQ(kept.integer("batch") * 100 + kept.integer("heads") * 10 + kept.integer("kv_heads"), 121);
}

}  // namespace
}  // namespace dnnrepro::test
