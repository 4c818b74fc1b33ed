#include "results/emit/snippet.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

int64_t lines_of_code(const std::string& program) {
  const Strings lines = split(program, '\n');
  for (const std::string& line : lines) EXPECT_LE(line.size(), kProgramWidth) << line;
  return std::ranges::count_if(lines, [](const std::string& line) {
    return !trim(line).starts_with("//") && !line.starts_with("# ") && !line.starts_with("#!");
  });
}

// The arguments of `emit` for what a faulty library does to a case.
struct Seen {
  Seen(const std::string& settings, const std::string& c)
      : arguments{c, "--short", "--result",
                  folder.write("run.json", OnStandIn(settings, {"run", c}).json.dump())} {}

  std::string script() const {
    Strings command{"emit", "--lang", "torch"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run_dnnrepro(command).out;
  }

  TempFolder folder;
  Strings arguments;
};

struct Example {
  const char* c;
  const char* tensor;
  bool is_one_legacy_call;
};

const std::vector<Example> kShrunk{
    {"{op: ctc, time: 2, batch: 2, classes: 3, label_lengths: 1}", "dx", true},
    {"{op: batchnorm, shape: [2, 1, 2], dtype: f16, pass: forward}", "y", true},
    {"{op: reduce, shape: [3, 2], axes: [1], strides: [1, 4], function: max, indices: true}", "y", true},
    {"{op: pool, shape: [1, 1, 4, 4], pass: forward}", "y", true},
    {"{op: rnn, cell: gru, time: 1, batch: 1, input_size: 1, hidden_size: 1}", "dweight_hh_l0", false},
    {"{op: attention, batch: 1, heads: 1, q_len: 3, kv_len: 5, head_size: 8, bias: [1, 1, 3, 5]}", "dq",
     false}};

class ShortProgram : public testing::TestWithParam<int> {};

TEST_P(ShortProgram, ShowsTheWrongValueAndPassesOnASoundLibrary) {
  const Example& example = kShrunk[GetParam()];
  const std::string faulty = fault("corrupt", "", fmt::format(R"("tensor": "{}")", example.tensor));
  const Seen seen(faulty, example.c);
  const Snippet snippet(seen.arguments);
  const Finished failing = snippet.run(faulty);
  EXPECT_EQ(failing.status, 1);
  EXPECT_THAT(failing.out, testing::StartsWith(example.tensor + std::string("[")));
  EXPECT_EQ(snippet.run().status, 0);
  EXPECT_LE(lines_of_code(snippet.source()), example.is_one_legacy_call ? 45 : 450) << snippet.source();
  EXPECT_LE(lines_of_code(seen.script()), 15) << seen.script();
  EXPECT_EQ(run_process({"python3", "-m", "py_compile", seen.folder.write("short.py", seen.script())}).err,
            "");
}

INSTANTIATE_TEST_SUITE_P(Shrunk, ShortProgram, testing::Range<int>(0, std::ssize(kShrunk)));

TEST(ShortPrograms, NeedNoDataAndNoReferenceForAFailingCall) {
  const Snippet snippet({"ctc/batch-65536", "--short"});
  EXPECT_LE(lines_of_code(snippet.source()), 45);
  EXPECT_THAT(snippet.source(), Not(HasSubstr("SplitMix")));
  EXPECT_THAT(snippet.run(fault("fail")).out,
              testing::StartsWith("CUDNN_STATUS_EXECUTION_FAILED: cudnnCTCLoss("));
  EXPECT_EQ(snippet.run().status, 0);
}

TEST(ShortPrograms, StopAtTheCallThatIsWrong) {
  const Seen seen(fault("corrupt", "", R"("tensor": "y")"), "{op: softmax, shape: [2, 5, 3]}");
  const Snippet snippet(seen.arguments);
  EXPECT_THAT(snippet.source(),
              testing::AllOf(HasSubstr("cudnnSoftmaxForward"), Not(HasSubstr("cudnnSoftmaxBackward"))));
}

TEST(ShortPrograms, LookWhereTheCaseIsKnownToBeWrong) {
  const Snippet snippet({"ctc/empty-label", "--short"});
  EXPECT_EQ(snippet.run(fault("zero_first", "", R"("tensor": "cost")")).status, 1);
  EXPECT_EQ(snippet.run(fault("corrupt", "", R"("tensor": "cost")")).status, 0) << "that is the other sample";
  EXPECT_THAT(run_dnnrepro({"emit", "ctc/one-label", "--short"}).out, HasSubstr("No failure is known"));
}

TEST(ShortPrograms, AskOnlyThatAMaskIsWrittenWhereItIsKnownNotToBe) {
  const Finished emitted =
      run_dnnrepro({"emit", "attention/one-query-dropout-257", "--short", "--lang", "cpp"});
  EXPECT_THAT(emitted.out, HasSubstr("kept + 32,")) << emitted.err;
  EXPECT_THAT(emitted.out, HasSubstr("if (!(std::isfinite(got))) return 1;"));
  EXPECT_THAT(emitted.out, HasSubstr("expected a finite number"));
}

TEST(Programs, TakeAnInfinityForAValueThatOverflows) {
  const char* c =
      "{op: conv, dtype: f16, shape: [1, 8, 1, 1], filters: 1, kernel: 1, pass: forward, "
      "data: {x: {constant: 1}, weight: {constant: -10000}}, known: {verdict: wrong, tensors: [y]}}";
  const std::string faulty = fault("zero_first", "", R"("tensor": "y")");
  const Seen seen(faulty, c);
  for (const Strings& arguments : {seen.arguments, Strings{c, "--short"}, Strings{c}}) {
    const Snippet snippet(arguments);
    EXPECT_EQ(snippet.run(faulty).status, 1) << snippet.source();
    EXPECT_EQ(snippet.run().status, 0) << snippet.source();
  }
  EXPECT_THAT(seen.script(), HasSubstr("want.to(torch.float16).double()"));
  EXPECT_THAT(seen.script(), HasSubstr("atol=0.02 * want.abs().max()"));
  EXPECT_THAT(run_dnnrepro({"emit", c, "--lang", "torch"}).out, HasSubstr("right.to(got[name].dtype)"));
}

TEST(ShortPrograms, TakeTheIndexOfAnyEqualExtreme) {
  const Snippet snippet({"reduce/argmax-of-overflowed-halves", "--short"});
  EXPECT_EQ(snippet.run().status, 0);
  EXPECT_EQ(snippet.run(fault("unwritten_tile", "", R"("tensor": "indices")")).status, 1);
}

TEST(ShortPrograms, SeeAWritePastABuffer) {
  const Seen seen(fault("overrun"), "{op: reduce, shape: [5, 4], axes: [1]}");
  const Snippet snippet(seen.arguments);
  EXPECT_EQ(snippet.run(fault("overrun")).status, 1);
  EXPECT_EQ(snippet.run().status, 0);
}

TEST(ShortPrograms, SeeAKnownWritePastABufferWithNoRunToGoBy) {
  const Snippet snippet(
      {"{op: reduce, shape: [5, 4], axes: [1], known: {verdict: wrong, symptoms: [{tensor: y, kind: "
       "overrun}]}}",
       "--short"});
  EXPECT_EQ(snippet.run(fault("overrun")).status, 1);
  EXPECT_EQ(snippet.run().status, 0);
}

TEST(ShortPrograms, ExistForEveryBuiltInDefect) {
  const Json listed = Json::parse(run_dnnrepro({"list", "--json", "-"}).out);
  for (const Json& c : listed["cases"]) {
    if (c["shows"] != "defect" || contains(c["tags"].get<Strings>(), "large")) continue;
    const Finished emitted = run_dnnrepro({"emit", c["id"], "--short", "--lang", "cpp"});
    EXPECT_EQ(emitted.status, 0) << emitted.err;
  }
}

TEST(ShortScripts, OfTheDefectsAreShort) {
  for (const char* id : {"attention/nan-dq", "conv/large-depthwise", "attention/batch-65536",
                         "ctc/unlikely-blank", "conv/large-volume"}) {
    const Finished emitted = run_dnnrepro({"emit", id, "--short", "--lang", "torch"});
    EXPECT_EQ(emitted.status, 0) << emitted.err;
    EXPECT_LE(lines_of_code(emitted.out), 15) << emitted.out;
  }
  EXPECT_THAT(run_dnnrepro({"emit", "conv/large-volume", "--short", "--lang", "torch"}).out,
              HasSubstr("window = x[0:1, :, 123:124, 1279:1282, 719:722].cpu().double()"));
}

TEST(ShortScripts, DoNotLetPyTorchStepRoundTheDefect) {
  const auto script = [](const char* id) { return run_dnnrepro({"emit", id, "--short", "--lang", "torch"}); };
  EXPECT_THAT(
      script("conv/large-depthwise").out,
      HasSubstr("torch.cudnn_convolution(x, weight, [1, 1], [1, 1], [1, 1], 2, False, False, False)"));
  EXPECT_THAT(script("conv/large-volume").out,
              HasSubstr("torch.cudnn_convolution(x, weight, [0, 0, 0], [1, 1, 1], [1, 1, 1], 1, False,"));
  EXPECT_THAT(script("{op: conv, shape: [1, 16, 124, 1282, 722], filters: 16, kernel: 3, pass: forward}").out,
              HasSubstr("got = torch.conv3d("));
  EXPECT_THAT(script("conv/large-depthwise-below-2g").out, HasSubstr("got = torch.conv2d("));
  EXPECT_THAT(script("attention/two-keys-low-scores").err, HasSubstr("adds a padding mask"));
}

TEST(ShortScripts, HavePyTorchZeroInfiniteCostsOnlyWhereALabelMayNotFit) {
  const auto script = [](const char* c) {
    return run_dnnrepro({"emit", c, "--short", "--lang", "torch"}).out;
  };
  EXPECT_THAT(script("ctc/unlikely-blank"), HasSubstr(R"(reduction="none"))"));
  EXPECT_THAT(script("{op: ctc, time: 2, batch: 1, classes: 2, label_lengths: 2}"),
              HasSubstr("zero_infinity=True"));
}

TEST(ShortScripts, LoadRealTensorsFromFiles) {
  const TempFolder folder;
  const Case c = with_files(
      "{op: attention, batch: 1, heads: 1, q_len: 3, kv_len: 2, head_size: 8, known: {verdict: wrong, "
      "symptoms: [{tensor: dq, kind: non-finite}]}}",
      {{"q", folder / "a.npy"}, {"k", folder / "b.npy"}});
  const std::string script =
      short_torch_program(c, std::nullopt, {{folder / "a.npy", "q.npy"}, {folder / "b.npy", "k.npy"}});
  EXPECT_THAT(script, HasSubstr(R"(load("k.npy"))"));
  EXPECT_LE(lines_of_code(script), 15) << script;
}

TEST(Wrapping, NeverBreaksAStringOrEndsAComment) {
  const std::string text = '"' + std::string(100, 'a') + ", " + std::string(20, 'b') + '"';
  EXPECT_THAT(wrapped_statement("f(" + text + ", 1)", 0), HasSubstr(text));
  for (const std::string& line : split(wrapped_comment({std::string(300, '\\') + "\n#error"}, "//"), '\n')) {
    EXPECT_TRUE(line.starts_with("// ") && !line.ends_with('\\')) << line;
    EXPECT_LE(line.size(), kProgramWidth);
  }
}

}  // namespace
}  // namespace dnnrepro::test
