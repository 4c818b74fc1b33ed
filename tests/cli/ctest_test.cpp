#include <gmock/gmock.h>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// A build folder that has the cases' tests and no others.
class UnderCtest : public testing::Test {
 protected:
  UnderCtest() {
    folder_.write("CTestTestfile.cmake", try_read_file(build_folder() / "tests/case_tests.cmake").value());
    folder_.write("CTestCustom.cmake", try_read_file(build_folder() / "CTestCustom.cmake").value());
  }

  Finished ctest(const StandIn& stand_in, const Strings& arguments) const {
    Strings command{CTEST_PROGRAM, "--test-dir", folder_.path()};
    append(command, arguments);
    return run_process(
        command,
        {{"DNNREPRO_CUDNN", stand_in.folder()}, {"DNNREPRO_LARGE", ""}, {"DNNREPRO_REQUIRE_GPU", ""}}, 300);
  }

  TempFolder folder_;
};

TEST_F(UnderCtest, TestsShareAContextAndLeaveTheGpuFree) {
  const StandIn one_process_only(R"({"exclusive": true, "context_seconds": 0.2})");
  const Finished ran = ctest(one_process_only, {"-j", "4", "-R", "^add/", "-V"});
  EXPECT_EQ(ran.status, 0) << ran.out;
  EXPECT_THAT(ran.out, HasSubstr("1 case: 1 pass"));
  EXPECT_EQ(run_dnnrepro({"run", "ctc/one-label", "--cudnn", one_process_only.folder()}).status, 0);
}

TEST_F(UnderCtest, ACrashFailsOnlyItsCaseAndIsGoneFromTheNextRun) {
  const Strings three{"-R", "^(ctc/one-label|reduce/onnx-reducesum|batchnorm/k80)$", "--output-on-failure"};
  const Finished ran = ctest(StandIn(fault("crash", R"("op": "ctc")")), three);
  EXPECT_THAT(ran.out, HasSubstr("1 tests failed out of 3"));
  EXPECT_THAT(ran.out, ContainsRegex("ctc/one-label +crash"));
  EXPECT_EQ(ctest(StandIn(), three).status, 0);
}

TEST_F(UnderCtest, ARepeatedTestRunsItsCaseAgainOnEveryGpu) {
  const StandIn stand_in(R"({"gpus": 2, "faults": [{"do": "crash", "every": 400, "when": {"gpu": 1}}]})");
  EXPECT_EQ(ctest(stand_in, {"-R", "^ctc/one-label$"}).status, 0);
  const Finished ran =
      ctest(stand_in, {"-R", "^ctc/one-label$", "--repeat", "until-fail:400", "--output-on-failure"});
  EXPECT_THAT(ran.out, HasSubstr("the failures are on GPU 1"));
}

TEST_F(UnderCtest, CasesRunAheadOnlyIfAllAreWanted) {
  const auto runs_ahead = [&](const Strings& arguments) {
    // An argument that only lists the tests would itself count as a choice among them.
    folder_.write("CTestTestfile.cmake", try_read_file(build_folder() / "tests/case_tests.cmake").value() +
                                             "message(FATAL_ERROR \"extent: ${extent}.\")");
    return has_text(ctest(StandIn(), arguments).err, "extent: all.");
  };
  EXPECT_TRUE(runs_ahead({}));
  EXPECT_TRUE(runs_ahead({"-L", "gpu", "-j8", "--output-on-failure", "--output-junit", "node.xml"}));
  for (const Strings& some :
       {Strings{"-L", "gpu", "-E", "ctc"}, {"-L", "ctc"}, {"-I", "1,5"}, {"--stop-on-failure"}})
    EXPECT_FALSE(runs_ahead(some)) << join(some);
  folder_.write("CTestCustom.cmake", "set(CTEST_CUSTOM_TESTS_IGNORE ctc/one-label)");
  EXPECT_FALSE(runs_ahead({}));
}

TEST_F(UnderCtest, ACaseThatRanAheadGivesItsOwnResult) {
  const StandIn stand_in(fault("corrupt", R"("algo": "log")"));
  const auto test = [&](const Json& c) {
    return run_dnnrepro({"--internal-ctest", std::to_string(getpid()), c["id"], "all"},
                        {{"DNNREPRO_CUDNN", stand_in.folder()}});
  };
  const Json listed = json_of(run_dnnrepro({"list", "softmax", "--json", "-"}));
  for (const Json& c : listed["cases"]) {
    if (c["default"] == false) continue;
    const Finished ran = test(c);
    EXPECT_THAT(ran.out, HasSubstr(c["id"].get<std::string>() + " "));
    EXPECT_EQ(ran.status, c["case"].value("algo", "") == "log" ? 1 : 0) << ran.out;
  }
  EXPECT_EQ(run_dnnrepro({"--internal-ctest-end"}).status, 0);
}

TEST_F(UnderCtest, WithNoGpuCasesAreSkippedAndABadCudnnFailsThem) {
  EXPECT_THAT(ctest(StandIn(R"({"init_error": 100})"), {"-R", "^ctc/one-label$"}).out, HasSubstr("Skipped"));
  const StandIn emptied;
  fs::remove(fs::path(emptied.folder()) / "libcudnn.so.9");
  const Finished ran = ctest(emptied, {"-R", "^ctc/one-label$", "--output-on-failure"});
  EXPECT_NE(ran.status, 0);
  EXPECT_THAT(ran.out, HasSubstr(emptied.folder()));
}

}  // namespace
}  // namespace dnnrepro::test
