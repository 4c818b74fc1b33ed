// The watcher reaches every kind of caller, and leaves healthy ones as they are.
#include "explain/evidence/watched.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/op.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

using Healthy = Watched;

TEST_F(Healthy, HoweverItBindsCudnnItIsSeenAndComputesTheSameBits) {
  for (const char* binding : {"linked", "by_name", "by_path"}) {
    const Strings program = caller("steps 30 ctc bits", binding);
    EXPECT_EQ(blame(program), "none") << binding;
    EXPECT_EQ(answer_["calls"]["seen"], 61) << binding;
    EXPECT_EQ(answer_["calls"]["scanned"], 61);
    EXPECT_EQ(answer_["calls"]["checked"], 3);
    EXPECT_EQ(answer_["calls"]["unchecked"], 0);
    EXPECT_EQ(run_.out, run_process(program, variables()).out);
    EXPECT_EQ(run_.status, 0);
  }
}

TEST_F(Healthy, EveryOpIsCheckedOnItsOwnTensors) {
  const Strings cases{
      "{op: rnn, cell: lstm, time: 3, batch: 2, input_size: 4, hidden_size: 6, projection: 3, layers: 2, "
      "bidirectional: true}",
      "{op: rnn, cell: gru, time: 4, batch: 3, input_size: 4, hidden_size: 5, lengths: [4, 2, 1], layout: "
      "packed, omit: [hx]}",
      "{op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 8, kv_len: 12, head_size: 8, kv_lengths: [12, "
      "5], scale: 0.3}",
      "{op: attention, batch: 2, heads: 2, q_len: 8, kv_len: 8, head_size: 8, ragged: true, q_lengths: [8, "
      "3], kv_lengths: [8, 3]}",
      "{op: conv, shape: [2, 4, 5, 5], filters: 4, kernel: 3, layout: nhwc}",
      "{op: ctc, time: 6, batch: 2, classes: 5, label_lengths: [1, 3], input_lengths: [4, 6]}",
      "{op: reduce, shape: [4, 5], axes: [1], beta: 0.5}",
      "{op: batchnorm, shape: [4, 3, 2, 2], pass: inference}",
      "graph/conv-bias-relu",
      "softmax/tiny",
      "pool/tiny",
      "grid_sample/tiny"};
  EXPECT_EQ(blame(runner(cases)), "none") << run_.err;
  EXPECT_EQ(answer_["calls"]["checked"], 23) << run_.err;
  EXPECT_EQ(answer_["calls"]["unchecked"], 0);
  for (const std::string& c : cases) {
    use(fault("scale", "", R"("percent": 50)"));
    explain(runner({c}), {"--seconds", "0.01"});
    EXPECT_THAT(answer_["conclusion"].get<std::string>(), HasSubstr("In the program, ")) << c;
  }
}

TEST_F(Healthy, AGraphWithManyTensorsIsCheckedWhole) {
  std::string tensors = "sum0: [1, 2, 4]";
  Strings nodes;
  for (int i = 1; i <= 70; ++i) {
    tensors += fmt::format(", x{}: [1, 2, 4]", i);
    nodes.push_back(fmt::format("{{op: add, a: sum{}, b: x{}, out: sum{}}}", i - 1, i, i));
  }
  const Strings program =
      runner({fmt::format("{{op: graph, tensors: {{{}}}, nodes: [{}]}}", tensors, join(nodes, ", "))});
  EXPECT_EQ(blame(program), "none") << run_.err;
  EXPECT_EQ(answer_["calls"]["checked"], 1) << run_.err;
  EXPECT_EQ(answer_["calls"]["unchecked"], 0);
}

TEST_F(Healthy, ALossScalersOverflows) {
  EXPECT_EQ(blame("half dy inf steps 3 dy 60000 scale 8 steps 3 reset steps 40"), "none") << run_.err;
  EXPECT_THAT(run_.err, HasSubstr("not finite in 6 backward passes"));
  EXPECT_EQ(answer_["calls"]["checked"], 2) << "the backward call is checked once its data is of use";
  EXPECT_EQ(blame("half steps 2 dy inf steps 2"), "none") << "it may end on such a step";
}

TEST_F(Healthy, MasksOfMinusInfinityAndRowsThatAreMaskedEntirely) {
  const std::string attention =
      "{op: attention, batch: 1, heads: 1, q_len: 2, kv_len: 2, head_size: 8, bias: [1, 1, 2, 2], data: "
      "{bias: {values: ";
  EXPECT_EQ(blame(runner({attention + "[0, -.inf, 0, 0]}}}"})), "none") << run_.err;
  EXPECT_EQ(answer_["calls"]["checked"], 2);
  EXPECT_EQ(blame(runner({attention + "[-.inf, -.inf, 0, 0]}}}"})), "none") << run_.err;
}

TEST_F(Healthy, AnAutotunersTrialsThatDeclineOrAreWrong) {
  const std::string conv = "{op: conv, shape: [2, 4, 5, 5], filters: 4, kernel: 3, pass: forward, engine: ";
  const auto tuning = [&](const char* first, const char* second) {
    Strings program = runner({conv + first, conv + second, "{op: softmax, shape: [2, 3]}"});
    program.insert(program.begin(), {"sh", "-c", R"("$@"; true)", "sh"});
    return program;
  };
  use(fault("fail", R"("engine": 1, "filters": 4)", R"("status": "NOT_SUPPORTED")"));
  EXPECT_EQ(blame(tuning("1}", "0}")), "none") << run_.err;
  use(fault("corrupt", R"("op": "conv", "engine": 1, "filters": 4)"));
  EXPECT_EQ(blame(tuning("1}", "0}")), "none") << run_.err;
  // `known` keeps the program from confirming the failure in a new process, where that engine is the only
  // one.
  EXPECT_EQ(blame(tuning("0}", "1, known: {verdict: wrong, tensors: [y]}}")), "none")
      << "nor does the last trial count";
  EXPECT_EQ(blame(tuning("1}", "1, seed: 2}")), "cudnn defect")
      << "it is no trial if the program keeps to it";
}

TEST_F(Healthy, RecordingAGraphWithFakePointers) {
  EXPECT_EQ(blame("warm-up record steps 2 record warm-up"), "none") << run_.err;
  EXPECT_EQ(answer_["calls"]["seen"], 4) << "none of these graphs ran";
  EXPECT_EQ(answer_["calls"]["unchecked"], 0);
}

TEST_F(Healthy, ThreadsForksAndClosedDescriptors) {
  EXPECT_EQ(blame("threads"), "none");
  EXPECT_EQ(answer_["calls"]["scanned"], 80);
  EXPECT_EQ(blame("steps 1 fork steps 1"), "none");
  EXPECT_EQ(answer_["calls"]["seen"], 8);
  EXPECT_EQ(blame("steps 1 close-all batch 5 steps 1"), "none");
  EXPECT_EQ(answer_["calls"]["checked"], 4);
}

TEST_F(Healthy, ALauncherThatLeavesItsJobsInTheBackground) {
  const auto launched = [](const char* words) {
    Strings program = caller(words);
    program.insert(program.begin(),
                   {"sh", "-c", R"((sleep 0.3; exec "$@") & (sleep 0.3; exec "$@") &)", "sh"});
    return program;
  };
  EXPECT_EQ(blame(launched("steps 2")), "none");
  EXPECT_EQ(answer_["calls"]["seen"], 8);
  EXPECT_EQ(blame(launched("steps 2 say KeyError:~1 exit 1")), "unknown not-cudnn");
}

TEST_F(Healthy, AServerThatItLeavesRunningIsNotWaitedForOrHarmed) {
  Strings program = caller("steps 1");
  const std::string server =
      R"((while [ ! -e "$0/go" ]; do sleep 0.05; done; echo late >&2; touch "$0/alive") & "$@")";
  program.insert(program.begin(), {"sh", "-c", server, folder_.path()});
  EXPECT_EQ(blame(program), "none");
  folder_.write("go", "");
  for (int tries = 0; tries < 600 && !is_present(folder_ / "alive"); ++tries) usleep(50'000);
  EXPECT_TRUE(is_present(folder_ / "alive"));
}

TEST_F(Healthy, ItSurvivesTheWatchersTroubles) {
  const std::string bits = run_process(caller("steps 3 bits"), variables()).out;
  const auto after = [&](const std::string& trouble, const char* words) {
    Strings command{"sh",      "-c",      trouble + R"(; exec "$@")", "sh", program_path(),
                    "explain", "--cudnn", stand_in_->folder(),        "--"};
    for (const std::string& word : caller(words)) command.push_back(word);
    const Finished finished = run_process(command, variables());
    return finished.out + finished.err;
  };
  // With no room for any file, or only for small ones.
  EXPECT_THAT(after("export TMPDIR=/proc", "steps 3 bits"),
              testing::AllOf(HasSubstr(bits), HasSubstr("blame: none"), HasSubstr("saw 6")));
  for (const char* blocks : {"200", "3000", "20000"})
    EXPECT_THAT(after(std::string("ulimit -f ") + blocks, "steps 3 bits"), HasSubstr(bits)) << blocks;

  Strings orphaned = caller("steps 1 steps 2 bits");
  orphaned.insert(orphaned.begin(),
                  {"sh", "-c", R"(kill -9 $PPID; "$@" > "$0.new" 2>&1; mv "$0.new" "$0")", folder_ / "out"});
  orphaned.insert(orphaned.begin(), {"explain", "--"});
  run_dnnrepro(orphaned, variables());
  for (int tries = 0; tries < 600 && !is_present(folder_ / "out"); ++tries) usleep(50'000);
  EXPECT_THAT(folder_.read("out"), HasSubstr(bits));
}

TEST_F(Healthy, ASweepOfMoreProcessesThanWeHaveDescriptors) {
  const std::string sweep =
      R"(ulimit -n 64; exec "$0" explain --cudnn "$1" -- sh -c 'for i in $(seq 80); do "$0" forward; done' "$2")";
  const Finished finished =
      run_process({"sh", "-c", sweep, program_path(), stand_in_->folder(), caller("")[0]}, variables(), 400);
  EXPECT_THAT(finished.err, testing::AllOf(HasSubstr("saw 80 cuDNN calls"), HasSubstr("blame: none")));
}

TEST_F(Healthy, OtherPreloadedLibrariesStillFindWhatComesAfterThem) {
  const std::string preload = fmt::format("LD_PRELOAD=$LD_PRELOAD:{} sh -c true",
                                          (build_folder() / "tests/explain/libnext_lookup.so").string());
  explain({"sh", "-c", preload});
  EXPECT_THAT(run_.out, testing::StartsWith("next found"));
}

TEST_F(Healthy, CudnnEightIsLeftToItsLog) {
  use(R"({"version": "8.9.7"})");
  EXPECT_EQ(blame("steps 2"), "unknown");
  EXPECT_EQ(answer_["calls"]["seen"], 0);
}

const std::string kPythonSetUp = R"(import ctypes as c, os
cuda, cudnn = c.CDLL("libcuda.so.1"), c.CDLL("libcudnn.so.9")
handle, shape, x, y = (c.c_void_p() for _ in range(4))
cuda.cuDevicePrimaryCtxRetain(c.byref(handle), 0), cudnn.cudnnCreate(c.byref(handle))
cuda.cuMemAlloc_v2(c.byref(x), c.c_size_t(16)), cuda.cuMemAlloc_v2(c.byref(y), c.c_size_t(16))
cudnn.cudnnCreateTensorDescriptor(c.byref(shape)), cudnn.cudnnSetTensor4dDescriptor(shape, 0, 0, 1, 4, 1, 1)
one, zero = c.byref(c.c_float(1)), c.byref(c.c_float(0))
c.memset(x, 0, 16)
)";

bool has_python() {
  return run_process({"sh", "-c", "python3 -c 'import ctypes, sys; sys.exit(sys.version_info < (3, 9))'"})
             .status == 0;
}

TEST_F(Healthy, AForkedChildIsNamedByALineThatItsParentRanToo) {
  if (!has_python()) GTEST_SKIP() << "no Python";
  const std::string script = folder_.write("train.py", kPythonSetUp + R"(for step in range(2):
    cudnn.cudnnSoftmaxForward(handle, 1, 1, one, shape, x, zero, shape, y)
    if step == 1: os._exit(0)
    if os.fork() != 0: os.wait(), os._exit(0)
    c.memset(x, 255, 16)
)");
  EXPECT_EQ(blame({"python3", script}), "caller nonfinite-input") << run_.err;
  EXPECT_EQ(answer_["call"]["source"], script + ":10");
}

TEST_F(Healthy, APythonCallerIsNamedByItsLine) {
  if (!has_python()) GTEST_SKIP() << "no Python";
  const std::string script = folder_.write(
      "train.py", kPythonSetUp + R"(cudnn.cudnnSoftmaxForward(handle, 1, 1, one, shape, x, zero, shape, y)
cudnn.cudnnSoftmaxForward(handle, 1, 1, one, shape, x, zero, shape, y)
c.memset(x, 255, 16)
dx = c.c_void_p()
cuda.cuMemAlloc_v2(c.byref(dx), c.c_size_t(16))
cudnn.cudnnSoftmaxBackward(handle, 1, 1, one, shape, y, shape, x, zero, shape, dx)
)");
  EXPECT_EQ(blame({"python3", script}), "caller nonfinite-input") << run_.err;
  EXPECT_EQ(answer_["call"]["pass"], "backward");
  EXPECT_EQ(answer_["call"]["source"], script + ":10") << "that of its forward call";
}

using Capture = Watched;

TEST_F(Capture, GivesTheCasesThatTheProgramRan) {
  const Strings cases{"{op: conv, shape: [2, 4, 5, 5], filters: 4, kernel: 3}",
                      "{op: ctc, time: 6, batch: 2, classes: 5, label_lengths: [1, 3], api: device}",
                      "{op: attention, batch: 2, heads: 2, q_len: 8, kv_len: 12, head_size: 8, kv_lengths: "
                      "[12, 5], q_lengths: 8, scale: 0.5}"};
  Strings arguments = runner(cases);
  arguments.insert(arguments.begin(), {"capture", "--"});
  const std::vector<Case> captured = parse_cases(run_dnnrepro(arguments).out, all_ops());
  ASSERT_EQ(captured.size(), cases.size());
  for (size_t i = 0; i < cases.size(); ++i)
    EXPECT_EQ(inline_form(captured[i]), inline_form(parse_cases(cases[i], all_ops())[0]));
}

TEST_F(Capture, SavesTensorsWithinItsBudgetInAFolderThatCanBeMoved) {
  use(fault("corrupt", R"("op": "batchnorm")", R"("if_input": {"tensor": "x", "below": -50})"));
  Strings arguments = caller("x -80 steps 3");
  arguments.insert(arguments.begin(), {"capture", "--tensors", "--out", folder_ / "cases", "--"});
  EXPECT_THAT(run_dnnrepro(arguments, variables()).err, HasSubstr("inputs of 1 of 1 case"));
  fs::rename(folder_ / "cases", folder_ / "moved");
  EXPECT_EQ(run_dnnrepro({"run", folder_ / "moved", "--cudnn", stand_in_->folder()}).status, 1);

  arguments =
      runner({"{op: reduce, shape: [600, 500], axes: [1]}", "{op: reduce, shape: [6, 5], axes: [1]}"});
  arguments.insert(arguments.begin(),
                   {"capture", "--tensors", "--tensor-mib", "1", "--out", folder_ / "small", "--"});
  EXPECT_THAT(run_dnnrepro(arguments).err, HasSubstr("inputs of 1 of 2 cases"));
  EXPECT_EQ(list_folder(folder_ / "small").size(), 3U);
  EXPECT_EQ(run_dnnrepro({"capture", "--tensors", "--", "true"}).status, 2);
}

TEST_F(Capture, TagsTheCallThatFailed) {
  use(fault("fail", R"("op": "ctc")"));
  Strings arguments = caller("steps 3 ctc");
  arguments.insert(arguments.begin(), {"capture", "--json", "-", "--"});
  const Finished finished = run_dnnrepro(arguments, variables());
  const Json record = json_of(finished);
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(record["cases"][0]["calls"], 6);
  EXPECT_EQ(record["cases"][1]["calls"], 1);
  EXPECT_EQ(record["cases"][1]["failure"]["status"], "EXECUTION_FAILED");
}

}  // namespace
}  // namespace dnnrepro::test
