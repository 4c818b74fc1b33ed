#include <gmock/gmock.h>

#include "import/log_writer.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

class Explain : public testing::Test {
 protected:
  OnStandIn explain(const std::string& settings, Strings arguments) const {
    arguments.insert(arguments.begin(), {"explain", "--out", folder_ / "report"});
    return {settings, arguments};
  }

  // A program that logs one batch norm, and then ends in this way.
  Strings program(const std::string& ending, const std::string& log) const {
    return {"--", "sh", "-c", R"(cat "$0" > "$CUDNN_LOGDEST_DBG"; )" + ending, folder_.write("log", log)};
  }

  TempFolder folder_;
};

TEST_F(Explain, BlamesCudnnForAValidCallAndLeavesAReport) {
  const OnStandIn run = explain(fault("fail", R"("batch": {"from": 100})"),
                                {"{op: ctc, time: 4, batch: 300, classes: 5, label_lengths: 2}"});
  EXPECT_EQ(run.json["blame"], "cudnn");
  EXPECT_EQ(run.json["shrunk"]["case"]["batch"], 100);
  EXPECT_THAT(folder_.read("report/report.md"),
              HasSubstr("fails with a batch of 100 or more, and passes with 99"));
  EXPECT_EQ(run.status, 1);
}

TEST_F(Explain, BlamesTheCallerALimitOrTheMachine) {
  EXPECT_EQ(explain("{}", {"ctc/host-lengths"}).json["blame"], "caller");
  EXPECT_EQ(explain("{}", {"ctc/half-precision:dtype=f16"}).json["blame"], "limit");
  const OnStandIn broken =
      explain(R"({"create_status": "INTERNAL_ERROR", "free_mib": 8})", {"ctc/one-label"});
  EXPECT_EQ(broken.json["blame"], "environment");
  EXPECT_EQ(broken.json["findings"][0]["code"], "low-memory");
  EXPECT_FALSE(is_present(folder_ / "report"));
}

TEST_F(Explain, ReplaysTheLastCallOfAProgramThatCrashed) {
  const Strings crashing = program("kill -SEGV $$", batchnorm_forward({40, 4, 6, 6}));
  const OnStandIn guilty = explain(fault("crash", R"("op": "batchnorm", "shape": {"from": 33})"), crashing);
  EXPECT_EQ(guilty.json["blame"], "cudnn");
  EXPECT_EQ(guilty.json["shrunk"]["case"]["shape"][0], 33);
  const OnStandIn passing = explain("{}", crashing);
  EXPECT_EQ(passing.json["blame"], "unknown");
  EXPECT_THAT(passing.err, HasSubstr("CUDA_LAUNCH_BLOCKING"));
  EXPECT_EQ(passing.status, 1);
}

TEST_F(Explain, NeitherBlamesNorClearsAProgramThatWasOnlyLogged) {
  const OnStandIn run = explain("{}", program("true", batchnorm_forward({2, 4, 6, 6}) + tidy_up()));
  EXPECT_EQ(run.json["blame"], "unknown");
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(explain("{}", program("exit 7", "")).json["blame"], "unknown");
}

TEST_F(Explain, DoesNotBlameTheMachineForAWrongResultInTheDoctorsOwnCall) {
  const std::string settings = fault("corrupt", R"("op": "reduce")");
  EXPECT_EQ(explain(settings, {"{op: batchnorm, shape: [2, 3]}"}).json["blame"], "unknown");
  EXPECT_EQ(explain(settings, {"{op: reduce, shape: [4, 5], axes: [1]}"}).json["blame"], "cudnn");
}

TEST_F(Explain, ShrinksARefusalToItsOwnCause) {
  const OnStandIn run = explain(fault("fail", R"("function": "max")", R"("status": "BAD_PARAM")"),
                                {"{op: reduce, shape: [4, 5], axes: [1], function: max}"});
  EXPECT_EQ(run.json["shrunk"]["summary"], "fails with function: max, and passes without that");
  EXPECT_EQ(run.json["blame"], "caller");
}

TEST_F(Explain, ReportsThatAFailureComesAndGoes) {
  explain(fault("corrupt", R"("shape": {"from": 100})", R"("every": 3)"),
          {"{op: reduce, shape: [4, 150], axes: [1]}"});
  EXPECT_THAT(folder_.read("report/report.md"),
              testing::AllOf(HasSubstr("failed in "), HasSubstr("--repeat")));
  EXPECT_THAT(folder_.read("report/short.cpp"), HasSubstr("if (attempt()) return 1;"));
}

TEST_F(Explain, ABrokenGpuIsNotCudnnsFault) {
  const std::string sum = "{op: reduce, shape: [4, 150], axes: [1]}";
  const auto on_two = [](const std::string& when) {
    return R"({"gpus": 2, "faults": [{"do": "corrupt", "when": {)" + when + "}}]}";
  };
  for (const char* when : {R"("gpu": 1)", R"("gpu": 1, "op": "reduce", "shape": {"from": 100})"}) {
    const OnStandIn run = explain(on_two(when), {sum, "--gpu", "1"});
    EXPECT_EQ(run.json["blame"], "environment") << when;
    EXPECT_EQ(run.json["cause"], "faulty-gpu") << when;
    EXPECT_THAT(run.out, HasSubstr("passes on GPU 0"));
  }
  EXPECT_EQ(explain(on_two(""), {sum}).json["cause"], "installation");
  EXPECT_EQ(explain(fault("fail", "", R"("status": "BAD_PARAM")"), {sum}).json["blame"], "environment");
  EXPECT_EQ(explain(fault("illegal_address"), {"ctc/host-lengths"}).json["blame"], "environment");
  const std::string two_ops =
      R"({"faults": [{"do": "corrupt", "when": {"op": "reduce"}}, {"do": "corrupt", "when": {"op": "rnn"}}]})";
  EXPECT_EQ(explain(two_ops, {sum}).json["blame"], "unknown");
  EXPECT_FALSE(is_present(folder_ / "report"));
  const OnStandIn everywhere = explain(on_two(R"("op": "reduce")"), {sum});
  EXPECT_EQ(everywhere.json["cause"], "defect");
  EXPECT_THAT(everywhere.out, HasSubstr("It fails on GPU 1 too"));
}

TEST_F(Explain, WhatTheDocumentsDoNotPromiseIsNoDefect) {
  const std::string ctc = "{op: ctc, time: 4, batch: 2, classes: 5, label_lengths: 1, ";
  for (const auto& [settings, c] : std::vector<std::pair<std::string, std::string>>{
           {fault("corrupt", R"("lengths": 0)"), "rnn/zero-length"},
           {fault("corrupt", R"("function": "amax", "indices": true)"),
            "{op: reduce, shape: [4, 5], axes: [1], function: amax, indices: true}"},
           {fault("corrupt", R"("input": "probabilities")", R"("tensor": "dx")"),
            ctc + "input: probabilities}"}})
    EXPECT_EQ(explain(settings, {c}).json["blame"], "caller") << c;
  // The cost is promised, whatever the gradient is.
  EXPECT_EQ(explain(fault("corrupt", R"("input": "probabilities")", R"("tensor": "cost")"),
                    {ctc + "input: probabilities}"})
                .json["blame"],
            "cudnn");
}

TEST_F(Explain, AMistakeThatIsNotTheCauseIsNotBlamed) {
  const OnStandIn run =
      explain(fault("corrupt", R"("op": "batchnorm", "dtype": "f16")"), {"batchnorm/misaligned-halves"});
  EXPECT_EQ(run.json["blame"], "cudnn");
  EXPECT_FALSE(run.json["shrunk"]["case"].contains("offset"));
}

TEST_F(Explain, ReadsASavedLogAndReplaysItsLastFailureWhereItRan) {
  const auto failing = [](const Ints& shape, const std::string& status) {
    return replace_all(batchnorm_forward(shape), "GPU=0", "GPU=1") +
           "E! CuDNN (v91900 56) function cudnnBatchNormalizationForwardTrainingEx() called:\ne!         "
           "Error: CUDNN_STATUS_" +
           status + "; Reason: none\ne! Process=0; Thread=7; GPU=NULL; Handle=NULL; StreamId=NULL.\n\n";
  };
  const std::string log = folder_.write(
      "cudnn.log", failing({50, 4, 6, 6}, "NOT_SUPPORTED") + failing({2, 40, 6, 6}, "EXECUTION_FAILED"));
  const OnStandIn run = explain(R"({"gpus": 2, "faults": [{"do": "fail", "when": {"gpu": 1}}]})", {log});
  EXPECT_EQ(run.json["cause"], "faulty-gpu") << run.out;
  EXPECT_EQ(run.json["replay"]["case"]["shape"][1], 40);
  EXPECT_EQ(explain("{}", {folder_.write("prose.log", "no log\n")}).status, 2);
}

TEST_F(Explain, SaysWhenTheLogStoodInForTheWatcher) {
  const OnStandIn run = explain("{}", program("true", batchnorm_forward({2, 4, 6, 6}) + tidy_up()));
  EXPECT_THAT(run.err, HasSubstr("could not reach 1 call"));
  EXPECT_EQ(run.json["calls"]["logged_only"], 1);
}

TEST_F(Explain, HintsAtTheMissingDashes) {
  EXPECT_THAT(explain("{}", {"python3", "train.py"}).err, HasSubstr("dnnrepro explain -- python3 train.py"));
  EXPECT_THAT(explain("{}", {"python3", "train.py", "--epochs", "3"}).err, HasSubstr("go after --"));
}

TEST_F(Explain, NeedsCasesOrAProgram) {
  EXPECT_EQ(explain("{}", {}).status, 2);
  EXPECT_EQ(explain("{}", {"ctc", "--", "true"}).status, 2);
}

}  // namespace
}  // namespace dnnrepro::test
