#include "results/emit/snippet.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr size_t kMostForAConvolution = 70;
constexpr size_t kMostForAttention = 150;

// The arguments of `emit` for a short program about what a faulty library does to a case.
Strings after_a_run(const std::string& settings, const std::string& c, const TempFolder& folder) {
  return {c, "--short", "--result", folder.write("run.json", OnStandIn(settings, {"run", c}).json.dump())};
}

struct GraphExample {
  const char* c;
  const char* tensor;
};

const std::vector<GraphExample> kGraphExamples{
    {"{op: conv, shape: [3, 9, 5, 6], filters: 4, kernel: 3, layout: nhwc}", "dweight"},
    {"{op: conv, shape: [2, 4, 5], filters: 2, kernel: 2, engine: 0, knobs: {tile_size: 4, split_k: 1}, "
     "dtype: f16}",
     "dx"},
    {"{op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 5, kv_len: 7, head_size: 8, mask: causal}",
     "dk"},
    {"{op: attention, batch: 2, heads: 2, q_len: 5, kv_len: 7, head_size: 8, ragged: true, q_lengths: [3, "
     "5], "
     "mask: causal, form: unified}",
     "y"},
    {"{op: attention, batch: 1, heads: 1, q_len: 3, kv_len: 5, head_size: 8, page_size: 2, plan_sizes: [2, "
     "8, 8], form: unified, pass: forward}",
     "y"},
    {"{op: graph, tensors: {int: [1, 3, 4], handle: [1, 4, 2]}, nodes: [{op: matmul, a: int, b: handle, out: "
     "s}, "
     "{op: mul, a: s, b: 0.5, out: made}, {op: mul, a: made, b: 3, out: y}]}",
     "y"}};

class ShortGraphProgram : public testing::TestWithParam<int> {};

TEST_P(ShortGraphProgram, FitsItsLinesAndShowsTheWrongValue) {
  const GraphExample& example = kGraphExamples[GetParam()];
  const std::string faulty = R"({"version": "9.29.0", )" +
                             fault("corrupt", "", fmt::format(R"("tensor": "{}")", example.tensor)).substr(1);
  const TempFolder folder;
  const Snippet snippet(after_a_run(faulty, example.c, folder));
  EXPECT_THAT(snippet.run(faulty).out, testing::StartsWith(example.tensor + std::string("[")));
  EXPECT_EQ(snippet.run(faulty).status, 1);
  EXPECT_EQ(snippet.run().status, 0);
  EXPECT_LE(split(snippet.source(), '\n').size(),
            has_text(example.c, "conv") ? kMostForAConvolution : kMostForAttention)
      << snippet.source();
}

INSTANTIATE_TEST_SUITE_P(Shrunk, ShortGraphProgram, testing::Range<int>(0, std::ssize(kGraphExamples)));

TEST(ShortPrograms, OfTheGraphDefectsFitTheirLines) {
  const Json listed = json_of(run_dnnrepro({"list", "conv", "attention", "--json", "-"}));
  for (const Json& c : listed["cases"]) {
    if (c["shows"] != "defect" || contains(c["tags"].get<Strings>(), "large")) continue;
    // Ragged graphs have twice the tensors, and a sink or fp8 adds many nodes to the backward pass.
    if (c["case"].contains("ragged") || c["case"].contains("sink") ||
        c["case"].value("dtype", "").starts_with("fp8"))
      continue;
    // Without a run, it is not known which of these cases' three graphs fails.
    if (contains(Strings{"conv/batch-131070", "conv/offset", "conv/uneven-padding"},
                 split(c["id"].get<std::string>(), ':')[0]))
      continue;
    EXPECT_LE(split(run_dnnrepro({"emit", c["id"], "--short"}).out, '\n').size(),
              c["op"] == "conv" ? kMostForAConvolution : kMostForAttention)
        << c["id"];
  }
}

TEST(ShortPrograms, BuildOnlyTheGraphWhoseCallFailed) {
  const TempFolder folder;
  const std::string third_call_fails = fault("fail", "", R"("every": 3)");
  const Snippet snippet(
      after_a_run(third_call_fails, "{op: conv, shape: [2, 4, 7], filters: 6, kernel: 3}", folder));
  EXPECT_THAT(snippet.source(), HasSubstr("CONVOLUTION_BACKWARD_FILTER"));
  EXPECT_THAT(snippet.source(),
              Not(testing::AnyOf(HasSubstr("CONVOLUTION_FORWARD"), HasSubstr("BACKWARD_DATA"))));
  EXPECT_THAT(snippet.run(fault("fail")).out,
              testing::StartsWith("CUDNN_STATUS_EXECUTION_FAILED: cudnnBackendExecute"));
  EXPECT_EQ(snippet.run().status, 0);
}

TEST(ShortPrograms, ShowAChangedInputAndACallThatFailsOnItsData) {
  for (const std::string& faulty :
       {fault("change_input"), fault("fail", "", R"("if_input": {"tensor": "x", "below": -1})")}) {
    const TempFolder folder;
    const Snippet snippet(
        after_a_run(faulty, "{op: conv, shape: [1, 2, 5, 5], filters: 2, kernel: 3}", folder));
    EXPECT_EQ(snippet.run(faulty).status, 1) << faulty;
    EXPECT_EQ(snippet.run().status, 0) << faulty;
  }
}

TEST(FrontendScripts, AreRefusedForWhatTheyCannotShow) {
  const TempFolder folder;
  Strings command{"emit", "--lang", "frontend"};
  append(command, after_a_run(fault("overrun"), "conv/forward", folder));
  EXPECT_THAT(run_dnnrepro(command).err, HasSubstr("looks only at the outputs"));
}

// The stand-in offers an engine that takes nothing, then one with TF32, and then an exact one.
TEST(ShortPrograms, PassOverTheEnginesThatARunPassesOver) {
  const Snippet snippet(
      {"{op: conv, shape: [2, 64, 7], filters: 6, kernel: 3, math: fma, pass: forward}", "--short"});
  EXPECT_EQ(snippet.run(fault("fail", R"("engine": 1)")).status, 0);
  EXPECT_EQ(snippet.run(fault("fail", R"("engine": 0)")).status, 1);
  EXPECT_THAT(snippet.run(R"({"offers": 2})").out, HasSubstr("no engine takes the graph"));
}

TEST(Programs, CheckSumsThatMayOverflow) {
  const char* c =
      "{op: conv, dtype: f16, shape: [1, 8, 1, 1], filters: 1, kernel: 1, pass: forward, "
      "data: {x: {cycle: [200, -199]}, weight: {constant: 200}}}";
  for (const Strings& arguments : {Strings{c}, Strings{c, "--short"}}) {
    const Snippet snippet(arguments);
    EXPECT_EQ(snippet.run().status, 0) << snippet.source();
    EXPECT_EQ(snippet.run(fault("nan")).status, 0) << "that is what an overflow may give";
    EXPECT_EQ(snippet.run(fault("unwritten_tile")).status, 1) << snippet.source();
    EXPECT_EQ(snippet.run(fault("scale", "", R"("percent": 1000)")).status, 1) << snippet.source();
  }
}

TEST(FrontendScripts, HoldTheFailingGraphAndWhatItReads) {
  const auto script = [](const char* c) {
    const TempFolder folder;
    const Finished emitted = run_dnnrepro({"emit", c, "--lang", "frontend"});
    EXPECT_EQ(run_process({"python3", "-m", "py_compile", folder.write("script.py", emitted.out)}).err, "");
    return emitted.out + emitted.err;
  };
  EXPECT_THAT(script("conv/uneven-padding-dweight"),
              testing::AllOf(
                  HasSubstr("graph.conv_wgrad(image=x_, loss=dy_, pre_padding=[0, 0], post_padding=[0, 1]"),
                  Not(HasSubstr("conv_fprop"))));
  EXPECT_THAT(script("conv/engine-72-nan"), HasSubstr("graph.create_execution_plan(72, {})"));
  EXPECT_THAT(script("attention/nan-dq"),
              testing::AllOf(HasSubstr("graph.sdpa("), HasSubstr("graph.sdpa_backward(")));
  EXPECT_THAT(script("graph/pointwise-leaky-relu"), HasSubstr("graph.relu(t_p_, negative_slope=0.1)"));
  EXPECT_THAT(script("conv/engine-67-misaligned"), HasSubstr("takes every tensor to be aligned"));
  EXPECT_THAT(script("ctc/one-label"), HasSubstr("has only the graph API"));
}

}  // namespace
}  // namespace dnnrepro::test
