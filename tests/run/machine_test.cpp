// Workers, and machines that are absent, small or broken.
#include <gmock/gmock.h>

#include <csignal>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

const Strings kThreeCases{"run", "reduce/onnx-reducesum", "ctc/one-label", "rnn/null-hx", "--jobs", "1"};

// Those of our workers that were started for this stand-in.
int workers_on(const std::string& folder) {
  int count = 0;
  for (const fs::path& process : list_folder("/proc")) {
    const std::string command = try_read_file(process / "cmdline").value_or("");
    count += has_text(command, folder + "/libcudnn") ? 1 : 0;
  }
  return count;
}

TEST(Workers, AFailureCostsOneCase) {
  for (const auto& [action, verdict] : std::map<std::string, std::string>{
           {"crash", "crash"}, {"hang", "hang"}, {"illegal_address", "error"}, {"fail", "error"}}) {
    Strings command = kThreeCases;
    command.insert(command.end(), {"--timeout", action == "hang" ? "3" : "60"});
    const OnStandIn run(fault(action, R"("op": "ctc")"), command);
    EXPECT_EQ(run.verdicts(), (Strings{"pass", verdict, "pass"})) << action;
    EXPECT_EQ(run.result(1)["failure"]["call"], "cudnnCTCLoss") << action;
    EXPECT_EQ(run.status, 1);
  }
}

TEST(Workers, LengthsOnTheHostAreCaught) {
  const OnStandIn run("{}", {"run", "ctc/corrnet-host-lengths", "ctc/corrnet"});
  EXPECT_EQ(run.verdicts(), (Strings{"known", "pass"}));
  EXPECT_EQ(run.result()["failure"]["status"], "CUDA_ERROR_ILLEGAL_ADDRESS");
}

TEST(Workers, CtrlCKeepsTheResultsAndLeavesNoProcess) {
  const StandIn stand_in(fault("hang", R"("op": "ctc")"));
  const TempFolder folder;
  const OutputFile output;
  Strings command = kThreeCases;
  command.insert(command.begin(), program_path());
  command.insert(command.end(), {"--cudnn", stand_in.folder(), "--json", folder / "out.json"});
  Process run({.command = command, .descriptors = {{1, output.descriptor()}}});
  while (!has_text(output.tail(4096), "onnx-reducesum")) ASSERT_FALSE(run.wait(0.02));
  ASSERT_EQ(workers_on(stand_in.folder()), 1);
  kill(run.id(), SIGINT);
  EXPECT_EQ(run.wait(60), 130);
  const Json record = Json::parse(folder.read("out.json"));
  EXPECT_EQ(record["results"].size(), 1);
  EXPECT_EQ(record["interrupted"], true);
  EXPECT_EQ(workers_on(stand_in.folder()), 0);
}

TEST(Machines, NoGpuIsASkipUnlessOneIsRequiredOrPresent) {
  const StandIn stand_in(R"({"init_error": 100})");
  const TempFolder root;
  const auto status = [&](const char* required) {
    return run_dnnrepro({"run", "ctc/one-label", "--cudnn", stand_in.folder()},
                        {{"DNNREPRO_SYSROOT", root.path()}, {"DNNREPRO_REQUIRE_GPU", required}})
        .status;
  };
  EXPECT_EQ(status(""), 3);
  EXPECT_EQ(status("1"), 1);
  root.write("dev/nvidia0", "");
  EXPECT_EQ(status(""), 1);
}

TEST(Machines, ABrokenOneFailsEveryCaseAndIsExplainedOnce) {
  const OnStandIn run(R"({"create_status": "INTERNAL_ERROR", "free_mib": 8})", kThreeCases);
  EXPECT_EQ(run.verdicts(), Strings(3, "error"));
  EXPECT_EQ(run.result(2)["cause"], "environment");
  ASSERT_THAT(run.out, HasSubstr("low-memory"));
  EXPECT_EQ(run.out.find("low-memory"), run.out.rfind("low-memory"));
}

TEST(Machines, TooLittleMemoryInAllIsASkipButTooLittleFreeIsAnError) {
  const Strings command{"run", "{op: reduce, shape: [1024, 1024], axes: [1]}"};
  const OnStandIn small(R"({"total_mib": 2})", command);
  EXPECT_EQ(small.status, 3);
  EXPECT_THAT(small.out, HasSubstr("4.0 MiB"));
  const OnStandIn busy(R"({"free_mib": 2})", command);
  EXPECT_EQ(busy.result()["cause"], "environment");
  EXPECT_EQ(busy.status, 1);
}

TEST(Machines, AnOlderGpuSkipsWhatItCannotRun) {
  const OnStandIn run(R"({"capability": 75})",
                      {"run", "{op: batchnorm, shape: [4, 4], dtype: bf16}", "ctc/one-label"});
  EXPECT_EQ(run.verdicts(), (Strings{"skipped", "pass"}));
  EXPECT_THAT(run.out, HasSubstr("needs compute capability 8.0"));
  EXPECT_EQ(run.status, 0);
}

TEST(Machines, EachGpuIsTestedAndAMissingOneFails) {
  const OnStandIn run(R"({"gpus": 2, "faults": [{"do": "corrupt", "when": {"gpu": 1}}]})",
                      {"run", "ctc/one-label", "--gpu", "all"});
  EXPECT_EQ(run.verdicts(), (Strings{"pass", "wrong"}));
  EXPECT_EQ(OnStandIn(R"({"gpus": 2})", {"run", "ctc/one-label", "--expect-gpus", "4"}).status, 1);
}

TEST(Machines, Cudnn7IsToldWhatItNeeds) {
  const OnStandIn run(R"({"version": "7.6.5"})", {"run", "ctc/one-label"});
  EXPECT_THAT(run.out, HasSubstr("8.0.3"));
  EXPECT_EQ(run.status, 1);
}

}  // namespace
}  // namespace dnnrepro::test
