// What `explain` answers for each way in which a program can go wrong.
#include "explain/evidence/watched.hpp"

namespace dnnrepro::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Blames = Watched;

const std::string kLowInput = R"("if_input": {"tensor": "x", "below": -50})";

TEST_F(Blames, AValidCallThatFails) {
  use(fault("fail", R"("op": "batchnorm", "shape": {"from": 100})"));
  EXPECT_EQ(blame("steps 2 batch 200 forward"), "cudnn defect");
  EXPECT_EQ(answer_["call"]["ordinal"], 5);
  EXPECT_EQ(answer_["call"]["op"], "batchnorm");
  EXPECT_EQ(answer_["call"]["pass"], "forward");
  EXPECT_THAT(folder_.read("report/report.md"),
              AllOf(HasSubstr("fails with shape[0] 100 or more, and passes with 99"),
                    HasSubstr("holds no real tensor")));
  EXPECT_THAT(run_.err, HasSubstr("CUDNN_STATUS_EXECUTION_FAILED: a planted fault"))
      << "the program still gets cuDNN's message";
  EXPECT_EQ(run_.status, 1);
}

TEST_F(Blames, ALimitWithItsBoundary) {
  use(fault("fail", R"("op": "batchnorm", "shape": {"from": 100})", R"("status": "NOT_SUPPORTED")"));
  EXPECT_EQ(blame("batch 200 forward"), "limit refused");
  EXPECT_THAT(run_.err, HasSubstr("passes with 99"));
}

TEST_F(Blames, TheFailureThatEndedItAndNotARefusalThatItSurvived) {
  use(R"({"faults": [{"do": "fail", "status": "NOT_SUPPORTED", "when": {"op": "batchnorm", "shape": {"from": 100}}}, {"do": "fail", "when": {"op": "ctc", "time": 6}}]})");
  EXPECT_EQ(blame("batch 200 try forward ctc"), "cudnn defect");
  EXPECT_EQ(answer_["call"]["op"], "ctc");
  EXPECT_EQ(blame("batch 200 try forward batch 4 forward"), "none");
  EXPECT_THAT(run_.err, HasSubstr("went on after 1 refusal"));
  EXPECT_EQ(blame("steps 2 batch 200 try forward"), "none");
  EXPECT_EQ(blame("batch 200 try forward say OutOfMemoryError:~CUDA~out~of~memory. exit 1"),
            "unknown not-cudnn");
  EXPECT_EQ(blame("batch 200 try forward say KeyError:~'lr' exit 1"), "unknown not-cudnn");
}

TEST_F(Blames, ANanFromFiniteInputsAtALaterStep) {
  use(fault("nan", R"("op": "batchnorm")", kLowInput + R"(, "tensor": "y")"));
  EXPECT_EQ(blame("steps 50 x -80 forward reset steps 3"), "cudnn defect");
  EXPECT_EQ(answer_["call"]["ordinal"], 101);
  EXPECT_THAT(run_.err, HasSubstr("y[2, 1, 5, 0] is nan"));
  EXPECT_EQ(answer_["shrunk"]["case"]["shape"][0], 1);
}

TEST_F(Blames, ANanInOneHeadIsSlicedToThatHeadAndItsReportRunsAlone) {
  use(fault("nan", R"("op": "attention")", R"("tensor": "dq", "if_input": {"tensor": "q", "below": -50})"));
  Reals q(size_t{2} * 4 * 16 * 8, 0.25);
  q[((1 * 4 + 2) * 16 + 9) * 8 + 3] = -60;
  Strings numbers;
  for (const double value : q) numbers.push_back(std::to_string(value));
  const std::string shape = "{op: attention, batch: 2, heads: 4, q_len: 16, kv_len: 16, head_size: 8";
  EXPECT_EQ(blame(runner({shape + "}", shape + ", data: {q: {values: [" + join(numbers) + "]}}}"})),
            "cudnn defect");
  EXPECT_EQ(answer_["call"]["pass"], "backward");
  EXPECT_THAT(run_.err, HasSubstr("dq[1, 2, 9, 3] is nan"));
  for (const char* size : {"batch", "heads", "q_len"}) EXPECT_EQ(answer_["shrunk"]["case"][size], 1) << size;
  EXPECT_THAT(folder_.read("report/report.md"), Not(HasSubstr("file: /")));
  EXPECT_EQ(run_dnnrepro({"run", folder_ / "report/case.yaml", "--cudnn", stand_in_->folder()}).status, 1);
}

TEST_F(Blames, AResultThatIsSilentlyWrong) {
  use(fault("corrupt", R"("op": "batchnorm", "shape": {"from": 50})", R"("tensor": "dx")"));
  EXPECT_EQ(blame("steps 3 batch 60 steps 1"), "cudnn defect");
  EXPECT_EQ(answer_["call"]["pass"], "backward");
  EXPECT_THAT(run_.err, HasSubstr("ended with exit status 0"));
}

TEST_F(Blames, NobodyForAResultThatIsRightWhenReplayed) {
  use(fault("corrupt", R"("op": "batchnorm", "shape": {"from": 50})", R"("every": 30)"));
  Strings program = caller("steps 1");
  // The rule counts every match, so the 30th call is the first of a new kind.
  for (int batch = 50; batch < 80; ++batch)
    program.insert(program.end(), {"batch", std::to_string(batch), "forward"});
  EXPECT_EQ(blame(program), "unknown");
  EXPECT_THAT(run_.err, AllOf(HasSubstr("the call is right"), HasSubstr("on one stream"),
                              HasSubstr("20 more runs"), HasSubstr("CUDA_LAUNCH_BLOCKING")));
  EXPECT_FALSE(is_present(folder_ / "report"));
}

TEST_F(Blames, ANanThatWasAlreadyInTheInput) {
  EXPECT_EQ(blame("steps 20 x nan forward"), "caller nonfinite-input");
  EXPECT_EQ(answer_["call"]["ordinal"], 41);
  EXPECT_THAT(run_.err, AllOf(HasSubstr("call 40 (batchnorm backward)"), HasSubstr("at step 21,"),
                              HasSubstr("in sample 2 of the batch")));
  extra_ = {{"RANK", "3"}};
  EXPECT_EQ(blame("x inf forward"), "caller nonfinite-input");
  EXPECT_THAT(run_.err, AllOf(HasSubstr("x[2, 1, 5, 0] is inf"), HasSubstr("in rank 3")));
  EXPECT_EQ(blame("steps 2 dy nan steps 1"), "caller nonfinite-input") << "nothing scales a loss in f32";
}

TEST_F(Blames, NobodyForANanThatAnUnseenCallMayHaveMade) {
  EXPECT_EQ(blame("steps 2 unread x nan forward"), "unknown");
  EXPECT_EQ(blame("steps 2 warm-up x nan forward"), "caller nonfinite-input") << "such a graph never runs";
  EXPECT_EQ(blame("steps 2 unread say FloatingPointError:~the~loss~is~NaN exit 1"), "unknown");
}

TEST_F(Blames, AResultThatDoesNotFitItsType) {
  EXPECT_EQ(blame("half steps 20 scale 1e5 forward"), "caller overflow");
  EXPECT_THAT(run_.err, testing::ContainsRegex("should be -?1[.][0-9]+e[+]05, and the largest f16 is 65504"));
}

TEST_F(Blames, BadGradientsOnlyIfTheProgramDoesNotGetOverThem) {
  EXPECT_EQ(blame("half dy inf steps 4200"), "caller nonfinite-input");
  EXPECT_EQ(blame("half dy inf steps 1 say assert~grad.isfinite().all() say AssertionError exit 1"),
            "caller nonfinite-input");
  for (const char* ending : {"say KeyError:~'lr' exit 1", "exit 3", "say Exception:~disk~full exit 1",
                             "say AssertionError:~no~folder exit 1"})
    EXPECT_EQ(blame(caller(std::string("half dy inf steps 1 ") + ending)), "unknown not-cudnn") << ending;
  EXPECT_EQ(blame("half dy inf steps 300"), "none") << "one step may hold many backward passes";
  EXPECT_EQ(blame("steps 2 dy inf steps 1 reset steps 3"), "none") << "a loop in f32 may skip a bad batch";
  EXPECT_EQ(blame("x nan forward reset steps 3 say KeyError:~1 exit 1"), "unknown not-cudnn");
}

TEST_F(Blames, NotTheCallerForANanThatAnotherRankMayHaveMade) {
  use(fault("nan", R"("op": "softmax")", kLowInput));
  const std::string ranks = R"("$0" softmax softmax x -80 softmax; "$0" steps 3 x nan forward)";
  EXPECT_EQ(blame({"sh", "-c", ranks, caller("")[0]}), "unknown");
}

TEST_F(Blames, ANanAmongTheValidElementsOfAPaddedCall) {
  use(fault("nan", R"("op": "rnn", "batch": 3)", R"("tensor": "y")"));
  EXPECT_EQ(blame(runner({"{op: rnn, cell: gru, time: 4, batch: 3, input_size: 2, hidden_size: 2, lengths: "
                          "[2, 3, 4], pass: inference}"})),
            "cudnn defect");
}

TEST_F(Blames, AMaskedRowDoesNotHideALaterNan) {
  EXPECT_EQ(blame(runner({"{op: softmax, shape: [1, 2], pass: forward, data: {x: {constant: -.inf}}}",
                          "{op: batchnorm, shape: [2, 3]}",
                          "{op: batchnorm, shape: [2, 3], data: {x: {constant: .nan}}}"})),
            "caller nonfinite-input");
  EXPECT_EQ(answer_["call"]["op"], "batchnorm");
}

TEST_F(Blames, ANewReportTakesAwayTheTensorsOfTheLast) {
  use(fault("nan", R"("op": "batchnorm")", kLowInput + R"(, "tensor": "y")"));
  EXPECT_EQ(blame("x -80 forward", {"--seconds", "1e-9"}), "cudnn defect");
  EXPECT_THAT(run_.err, HasSubstr("may be shared"));
  EXPECT_TRUE(is_present(folder_ / "report-private/x.npy"));
  folder_.write("report-private/mine.npy", "");
  use(fault("fail", R"("op": "batchnorm")"));
  EXPECT_EQ(blame("forward"), "cudnn defect");
  EXPECT_FALSE(is_present(folder_ / "report-private/x.npy"));
  EXPECT_TRUE(is_present(folder_ / "report-private/mine.npy"));
}

TEST_F(Blames, AnEarlierKernel) {
  for (const char* words : {"steps 3 foreign-fault 710 forward", "steps 3 foreign-fault 700 forward",
                            "steps 3 foreign-fault 700 exit 1"}) {
    EXPECT_EQ(blame(words), "caller earlier-kernel") << words;
    EXPECT_THAT(run_.err, HasSubstr("CUDA_LAUNCH_BLOCKING"));
  }
  EXPECT_EQ(blame("steps 3 say RuntimeError:~CUDA~error:~device-side~assert~triggered die"), "unknown");
  EXPECT_THAT(run_.err, HasSubstr("CUDA_LAUNCH_BLOCKING"));
  EXPECT_EQ(blame("steps 1 record replay 2 foreign-fault 700 forward"), "caller earlier-kernel");
}

TEST_F(Blames, CudnnForItsOwnFaultThoughALaterCallReportsIt) {
  use(fault("illegal_address", R"("op": "batchnorm", "shape": {"from": 100})"));
  EXPECT_EQ(blame("steps 1 batch 200 forward ctc"), "cudnn defect");
  EXPECT_EQ(answer_["call"]["ordinal"], 3);
}

TEST_F(Blames, TheReportSaysWhereTheCallCameFrom) {
  use(fault("fail", R"("op": "batchnorm", "shape": {"from": 100})"));
  EXPECT_EQ(blame("batch 200 forward"), "cudnn defect");
  const std::string page = folder_.read("report/report.md");
  for (const char* part :
       {"**Workarounds:**", "shape: [200, 3", "RuntimeError; CUDNN_STATUS_EXECUTION_FAILED"})
    EXPECT_THAT(page, HasSubstr(part));
}

TEST_F(Blames, CudnnForACrashInsideIt) {
  use(fault("crash", R"("op": "batchnorm")", kLowInput));
  EXPECT_EQ(blame("x -80 forward"), "cudnn defect");
}

TEST_F(Blames, ASecondRunSettlesAFaultThatTookItsInputsWithIt) {
  use(fault("illegal_address", R"("op": "batchnorm")", kLowInput));
  const std::string counted_run = R"(echo run >> "$0"; exec "$@")";
  Strings program = caller("steps 100 x -80 forward forward");
  program.insert(program.begin(), {"sh", "-c", counted_run, folder_ / "runs"});
  EXPECT_EQ(blame(program), "unknown");
  EXPECT_EQ(answer_["call"]["ordinal"], 201);
  EXPECT_THAT(run_.err, HasSubstr("add --rerun"));
  EXPECT_EQ(folder_.read("runs"), "run\n");
  EXPECT_EQ(blame(program, {"--rerun"}), "cudnn defect");
  EXPECT_EQ(folder_.read("runs"), "run\nrun\nrun\nrun\n") << "the last tries a workaround";
}

TEST_F(Blames, ASecondRunSettlesACallThatWroteOverItsInput) {
  use(fault("nan", R"("op": "softmax")", kLowInput));
  std::string words;
  for (int step = 0; step < 4; ++step) words += "softmax ";
  words += "x -80 softmax";
  EXPECT_EQ(blame(words.c_str()), "unknown");
  EXPECT_EQ(blame(words.c_str(), {"--rerun"}), "cudnn defect");
}

TEST_F(Blames, ArgumentsAndDataThatBreakTheContract) {
  for (const auto& [words, naming] : std::vector<std::pair<const char*, const char*>>{
           {"ctc ctc label 5 try ctc", "labels[3] is 5"},
           {"label 0 try ctc", "labels[3] is 0"},
           {"ctc input-length 7 ctc", "inputLengths[1] is 7"},
           {"host-lengths ctc ctc", "labelLengths points to host memory"},
           {"steps 2 host-x forward", "x is at 0x"}}) {
    EXPECT_EQ(blame(words), "caller bad-argument") << words;
    EXPECT_THAT(run_.err, HasSubstr(naming));
    EXPECT_TRUE(answer_["call"]["op"].is_string());
  }
  use(fault("illegal_address", R"("op": "batchnorm", "shape": {"from": 100})"));
  EXPECT_EQ(blame("batch 200 misalign forward"), "caller bad-argument");
  EXPECT_THAT(run_.err, HasSubstr("not aligned"));
}

TEST_F(Blames, AFullGpuEvenInCudnnCreate) {
  use(R"({"create_status": "INTERNAL_ERROR", "free_mib": 8})");
  const fs::path smi = folder_.write("bin/nvidia-smi", "#!/bin/sh\necho '4242, 16000, python3'\n");
  fs::permissions(smi, fs::perms::owner_all);
  extra_ = {{"PATH", smi.parent_path().string() + ":" + environment_variable("PATH")}};
  EXPECT_EQ(blame("forward"), "environment out-of-memory");
  EXPECT_THAT(answer_["conclusion"].get<std::string>(),
              AllOf(HasSubstr("cudnnCreate"), HasSubstr("MiB of 16"),
                    HasSubstr("process 4242 (python3) holds 15.6 GiB")));
}

TEST_F(Blames, TheGpuOnWhichTheCallRan) {
  use(R"({"gpus": 2, "faults": [{"do": "corrupt", "when": {"gpu": 1}}]})");
  EXPECT_EQ(blame("gpu 1 forward"), "environment faulty-gpu");
  EXPECT_EQ(answer_["call"]["gpu"], 1);
  EXPECT_EQ(blame("gpu 0 forward"), "none");
}

TEST_F(Blames, AFailureOfItsOwnGetsNoGpuAdvice) {
  use(R"({"init_error": 100})");
  EXPECT_EQ(blame("say ModuleNotFoundError:~No~module~named~'yaml' exit 1"), "unknown not-cudnn");
  EXPECT_THAT(run_.err,
              AllOf(HasSubstr("No module named 'yaml'"), Not(HasSubstr("GPU")), Not(HasSubstr("doctor"))));
  EXPECT_EQ(run_.status, 1);
  use("{}");
  EXPECT_EQ(blame("say ImportError:~libcudnn.so.8:~cannot~open~shared~object~file exit 1"), "unknown");
  EXPECT_THAT(run_.err, HasSubstr("The output suggests this"));
  EXPECT_EQ(blame("steps 1 say torch.OutOfMemoryError:~CUDA~out~of~memory. exit 1"), "unknown not-cudnn");
  EXPECT_THAT(run_.err, HasSubstr("The output suggests this"));
}

TEST_F(Blames, AProgramThatNeverEnds) {
  use(fault("corrupt", R"("op": "batchnorm")"));
  EXPECT_EQ(blame("forever", {"--stop"}), "cudnn defect");
  EXPECT_EQ(run_.status, 1);
  EXPECT_EQ(blame("steps 1 interrupt forever"), "cudnn defect");
  EXPECT_EQ(run_.status, 130);
  use("{}");
  EXPECT_EQ(blame("steps 1 interrupt forever"), "none");
}

TEST_F(Blames, AReportThatCannotBeWrittenDoesNotCostTheAnswer) {
  use(fault("corrupt", R"("op": "batchnorm")"));
  // The folder is checked before the program starts, so it is the program that spoils it.
  Strings program = caller("forward");
  program.insert(program.begin(),
                 {"sh", "-c", R"(mkdir -p "$0"; exec "$@")", folder_ / "report/result.json"});
  EXPECT_EQ(blame(program), "cudnn defect");
  EXPECT_THAT(run_.err, HasSubstr("could not be written"));
}

}  // namespace
}  // namespace dnnrepro::test
