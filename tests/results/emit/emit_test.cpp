#include "results/emit/snippet.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

class EmittedProgram : public testing::TestWithParam<int> {};

TEST_P(EmittedProgram, IsRightOrFailsAsTheLibraryDoes) {
  const Snippet snippet({kCoveringSample[GetParam()]});
  const Finished healthy = snippet.run();
  EXPECT_EQ(healthy.status, 0) << healthy.out << healthy.err;
  EXPECT_THAT(healthy.out, testing::EndsWith("right\n"));
  const Finished failing = snippet.run(fault("fail"));
  EXPECT_EQ(failing.status, 1);
  EXPECT_THAT(failing.out, HasSubstr("CUDNN_STATUS_EXECUTION_FAILED"));
  EXPECT_EQ(snippet.run(fault("corrupt")).status, 1);
  if (const std::string cudnn8 = environment_variable("DNNREPRO_CUDNN8"); !cudnn8.empty()) {
    EXPECT_EQ(snippet.compile(cudnn8 + "/include", {"-fsyntax-only"}).err, "");
  }
}

INSTANTIATE_TEST_SUITE_P(Covering, EmittedProgram, testing::Range<int>(0, std::ssize(kCoveringSample)));

// The other outputs depend on cuDNN's draws.
TEST(EmittedDropout, ChecksTheStatistics) {
  const Snippet snippet(
      {"{op: attention, batch: 1, heads: 2, q_len: 5, kv_len: 7, head_size: 8, dropout: 0.25}"});
  EXPECT_EQ(snippet.run().status, 0);
  EXPECT_EQ(snippet.run(fault("corrupt", "", R"("tensor": "stats")")).status, 1);
}

// A maximum is compared exactly, so one wrong bit in the generator would show.
TEST(EmittedInputs, AreTheRunnersBytes) {
  const Snippet snippet(
      {"{op: reduce, shape: [64, 2], axes: [1], function: max, dtype: f64, seed: 5, data: {x: {normal: [0.1, "
       "3]}}}"});
  EXPECT_THAT(snippet.source(), HasSubstr(", 0}"));
  EXPECT_EQ(snippet.run().status, 0);
}

TEST(EmittedInputs, AreMadeOnSeveralThreadsWhenLarge) {
  const Snippet snippet(
      {"{op: reduce, shape: [3, 22369622], axes: [1], function: max, dtype: f16, data: {x: {uniform: [0, "
       "1]}}}"});
  EXPECT_THAT(snippet.source(), HasSubstr("std::thread"));
  EXPECT_EQ(snippet.run().status, 0);
}

TEST(EmittedInputs, AreLoadedFromAFileTooLargeToPrint) {
  const TempFolder folder;
  const std::string path = folder / "a \"long\", odd name.npy";
  const Snippet snippet(
      with_files("{op: reduce, shape: [500001, 2], axes: [1], function: max, dtype: f16}", {{"x", path}}),
      {});
  EXPECT_LT(snippet.source().size(), 10'000);
  EXPECT_EQ(snippet.run().status, 0);
  fs::remove(path);
  const Finished without_file = snippet.run();
  EXPECT_EQ(without_file.status, 2);
  EXPECT_THAT(without_file.out, HasSubstr("cannot read " + path));
}

TEST(EmittedInputs, AreLoadedInTheFilesOwnTypeAndOrder) {
  const TempFolder folder;
  const Case c =
      with_files("{op: reduce, shape: [100, 3], axes: [1], function: max}", {{"x", folder / "x.npy"}});
  const std::string bytes = replace_all(replace_all(folder.read("x.npy"), "<f4", ">i4"), "False", "True ");
  folder.write("x.npy", bytes);
  const Snippet snippet(c, {{folder / "x.npy", folder / "x.npy"}});
  EXPECT_THAT(snippet.source(), HasSubstr("read_npy<int32_t>"));
  EXPECT_EQ(snippet.run().status, 0);
}

TEST(EmittedPython, LoadsLongFilesThatTravelAndSaysWhichInputsAreExact) {
  const TempFolder folder;
  const std::string yaml =
      "{op: attention, batch: 1, heads: 1, q_len: 33, kv_len: 32, head_size: 8, pass: forward}";
  const Case some = with_files(yaml, {{"q", folder / "q.npy"}, {"k", folder / "k.npy"}});
  const std::string script = torch_program(some, std::nullopt, {{folder / "q.npy", "q.npy"}});
  EXPECT_THAT(script, HasSubstr("q = load(\"q.npy\")"));
  EXPECT_THAT(script, HasSubstr("k = torch.tensor(["));
  EXPECT_THAT(script, HasSubstr("drawn from the case's distributions (v)."));
  EXPECT_EQ(run_process({"python3", "-m", "py_compile", folder.write("repro.py", script)}).err, "");
  EXPECT_THAT(torch_program(some, std::nullopt), testing::Not(HasSubstr("numpy")));
  Case all = some;
  all.data["v"] = {Data::Kind::constant, {1}};
  EXPECT_THAT(torch_program(all, std::nullopt), HasSubstr("are the case's exact values"));
  EXPECT_THAT(torch_program(with_files(yaml, {}), std::nullopt), HasSubstr("not its exact values"));
}

TEST(EmittedFailures, AreLookedForWhereTheRunFoundThem) {
  const std::string c = "{op: reduce, shape: [50, 4], axes: [1]}";
  for (const char* action : {"overrun", "change_input", "unwritten_tile", "crash"}) {
    const TempFolder folder;
    const std::string record = folder.write("run.json", OnStandIn(fault(action), {"run", c}).json.dump());
    const Snippet snippet({c, "--result", record});
    EXPECT_THAT(snippet.source(), HasSubstr("Observed on the STAND-IN"));
    EXPECT_EQ(snippet.run(fault(action)).status, 1) << action;
    EXPECT_EQ(snippet.run().status, 0) << action;
  }
}

TEST(EmittedFailures, AreTriedAgainIfTheyComeAndGo) {
  const std::string c = "{op: reduce, shape: [5, 4], axes: [1]}";
  const std::string flaky = fault("corrupt", "", R"("every": 3)");
  const TempFolder folder;
  const Snippet snippet(
      {c, "--result",
       folder.write("run.json", OnStandIn(flaky, {"run", c, "--repeat", "6", "--no-timing"}).json.dump())});
  EXPECT_EQ(snippet.run(flaky).status, 1);
  EXPECT_EQ(snippet.run().status, 0);
}

TEST(EmittedText, KeepsATitleInItsComment) {
  const TempFolder folder;
  const std::string file = folder.write("case.yaml",
                                        "title: \"*/ \\n#error out\\r#error out \\\\\"\nop: ctc\ntime: "
                                        "2\nbatch: 1\nclasses: 3\nlabel_lengths: 1\n");
  EXPECT_EQ(Snippet({file}).run().status, 0);
  EXPECT_THAT(run_dnnrepro({"emit", file, "--lang", "torch"}).out, testing::Not(HasSubstr("\n#error")));
}

TEST(EmittedPython, ExpandsAMaskThatTheBatchShares) {
  const auto with_strides = [](const std::string& strides) {
    return run_dnnrepro({"emit", "--lang", "torch",
                         "{op: attention, batch: 2, heads: 1, q_len: 3, kv_len: 8, head_size: 8, "
                         "bias: [2, 1, 3, 8], layout: {bias: [" +
                             strides + "]}}"});
  };
  EXPECT_THAT(with_strides("0, 24, 8, 1").out,
              testing::AllOf(HasSubstr("empty_strided([1, 1, 3, 8], [0, 24, 8, 1]"),
                             HasSubstr("[-1:, :, :, :]).expand(2, 1, 3, 8)")));
  EXPECT_THAT(with_strides("0, 24, 4, 1").err, HasSubstr("elements share memory"));
}

TEST(EmittedPython, ParsesOrSaysWhyItWouldProveNothing) {
  for (const char* id : {"ctc/one-label", "rnn/turing-gru", "batchnorm/k80", "conv/fma"}) {
    const TempFolder folder;
    const Finished emitted = run_dnnrepro({"emit", id, "--lang", "torch"});
    EXPECT_THAT(emitted.out, HasSubstr("import torch")) << emitted.err;
    EXPECT_EQ(run_process({"python3", "-m", "py_compile", folder.write("repro.py", emitted.out)}).err, "")
        << id;
  }
  const Finished refused = run_dnnrepro({"emit", "reduce/onnx-reducesum", "--lang", "torch"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(refused.err, HasSubstr("never calls cudnnReduceTensor"));
}

}  // namespace
}  // namespace dnnrepro::test
