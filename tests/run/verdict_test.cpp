#include <gmock/gmock.h>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

std::string sum_with(const std::string& more = "seed: 0") {
  return "{op: reduce, shape: [8, 40], axes: [1], " + more + "}";
}

TEST(Verdicts, EveryOptionPassesOnAHealthyStandIn) {
  Strings command{"run", "--no-timing"};
  for (const auto& op : fs::directory_iterator(source_folder() / "cases"))
    command.push_back(op.path() / "options.yaml");
  const OnStandIn run("{}", command);
  EXPECT_EQ(run.status, 0) << run.out;
  EXPECT_GT(std::ranges::count(run.verdicts(), "pass"), 150);
}

TEST(Verdicts, APassHasItsErrorItsLimitAndItsTime) {
  const OnStandIn run(R"({"fixed_us": 100, "version": "9.14.0"})", {"run", sum_with()});
  EXPECT_EQ(run.json["environment"]["cudnn"], "9.14.0");
  EXPECT_NEAR(run.result()["timing"]["median_us"].get<double>(), 100, 0.01);
  const Json& y = run.result()["tensors"][0];
  EXPECT_GT(y["error"], 0);
  EXPECT_LT(y["error"], y["limit"]);
  EXPECT_LT(y["limit"], 1e-5);
  EXPECT_THAT(run.out,
              testing::AllOf(HasSubstr("GB/s"), HasSubstr("STAND-IN"), testing::Not(HasSubstr("\033"))));
}

TEST(Verdicts, AWrongResultNamesItsElementAndIsNotTimed) {
  const OnStandIn run(fault("corrupt"), {"run", sum_with()});
  EXPECT_THAT(run.out,
              testing::AllOf(HasSubstr("y[7, 0] is"), HasSubstr("rerun: dnnrepro run '{op: reduce")));
  EXPECT_TRUE(run.result().value("timing", Json()).is_null());
}

TEST(Verdicts, AKnownDefectFailsOnlyUnderStrict) {
  const std::string c = sum_with("known: {verdict: error, status: EXECUTION_FAILED}");
  const std::string failing = fault("fail", "", R"("status": "EXECUTION_FAILED_CUDART")");
  const OnStandIn lenient(failing, {"run", c});
  EXPECT_EQ(lenient.verdicts(), Strings{"known"});
  EXPECT_EQ(lenient.result()["observed"], "error");
  EXPECT_EQ(lenient.status, 0);
  EXPECT_EQ(OnStandIn(failing, {"run", c, "--strict"}).status, 1);
  EXPECT_EQ(OnStandIn("{}", {"run", c}).verdicts(), Strings{"fixed"});
  EXPECT_EQ(OnStandIn(fault("corrupt"), {"run", c}).verdicts(), Strings{"wrong"});
}

TEST(Verdicts, ADefectThatWasFixedIsNewAgain) {
  const std::string c = sum_with("known: {verdict: wrong, tensors: [y], fixed_in: 9.15.0}");
  EXPECT_EQ(OnStandIn(fault("corrupt"), {"run", c}).verdicts(), Strings{"wrong"});
  EXPECT_EQ(OnStandIn(R"({"version": "9.14.0", "faults": [{"do": "corrupt"}]})", {"run", c}).verdicts(),
            Strings{"known"});
}

TEST(Verdicts, AnExpectedRefusalPassesButAFaultOfTheMachineDoesNot) {
  const std::string c = sum_with("expect: NOT_SUPPORTED");
  EXPECT_EQ(OnStandIn(fault("fail", "", R"("status": "NOT_SUPPORTED")"), {"run", c}).verdicts(),
            Strings{"pass"});
  EXPECT_EQ(OnStandIn("{}", {"run", c}).verdicts(), Strings{"fixed"});
  const OnStandIn mismatched(fault("fail", "", R"("status": "NOT_SUPPORTED_ARCH_MISMATCH")"), {"run", c});
  EXPECT_EQ(mismatched.result()["cause"], "environment");
  EXPECT_EQ(mismatched.status, 1);
}

TEST(Verdicts, Cudnn8NumbersItsStatusesDifferently) {
  const OnStandIn run(R"({"version": "8.9.0", "faults": [{"do": "fail", "when": {"op": "reduce"}}]})",
                      {"run", sum_with(), "rnn/null-hx"});
  EXPECT_EQ(run.result()["failure"]["status"], "CUDNN_STATUS_EXECUTION_FAILED");
  EXPECT_EQ(run.result(1)["verdict"], "pass");  // before 8.9.1 it needs the lengths on the device
}

TEST(Verdicts, RepeatCountsFailuresAndNoticesOtherBits) {
  const OnStandIn flaky(fault("corrupt", "", R"("every": 5)"),
                        {"run", sum_with(), "--repeat", "10", "--no-timing"});
  EXPECT_THAT(flaky.out, HasSubstr("failed in 2 of 10 runs"));
  const OnStandIn jittery(fault("jitter", "", R"("every": 2)"),
                          {"run", sum_with(), "--repeat", "3", "--no-timing"});
  EXPECT_THAT(jittery.out, HasSubstr("other bits"));
  EXPECT_EQ(jittery.status, 1);
}

TEST(Verdicts, EveryEngineIsCheckedAndTheWrongOneIsNamed) {
  const std::string c = "{op: conv, shape: [1, 4, 6, 6], filters: 4, kernel: 3, engine: all}";
  EXPECT_THAT(OnStandIn("{}", {"run", c, "--verbose"}).out,
              HasSubstr("6 engines took the case; all are right"));
  const OnStandIn run(fault("corrupt", R"("engine": 0, "only": "dx")"), {"run", c});
  EXPECT_EQ(run.verdicts(), Strings{"wrong"});
  EXPECT_THAT(run.out, HasSubstr("these fail: dx: engine 0"));
}

TEST(Verdicts, EachOfferOfTheHeuristicsIsCheckedOnceWithItsKnobs) {
  const std::string c = "{op: conv, shape: [1, 4, 6, 6], filters: 4, kernel: 3, engine: offered}";
  EXPECT_THAT(OnStandIn(R"({"offers": 300})", {"run", c, "--verbose"}).out,
              HasSubstr("6 engines took the case; all are right"));
  const OnStandIn run(fault("corrupt", R"("engine": 0, "only": "dx")"), {"run", c});
  EXPECT_EQ(run.verdicts(), Strings{"wrong"});
  EXPECT_THAT(run.out, HasSubstr("engine: 0, only: dx, knobs: {tile_size: 4}"));
}

TEST(Verdicts, AKnownDefectHidesNeitherAnotherEnginesFailureNorAnOverrun) {
  const std::string c =
      "{op: conv, shape: [1, 4, 6, 6], filters: 4, kernel: 3, engine: all, known: {verdict: wrong, tensors: "
      "[y]}}";
  const std::string known = R"({"faults": [{"do": "corrupt", "when": {"engine": 0, "only": "y"}})";
  EXPECT_EQ(OnStandIn(known + "]}", {"run", c}).verdicts(), Strings{"known"});
  EXPECT_EQ(
      OnStandIn(known + R"(, {"do": "crash", "when": {"engine": 0, "only": "dx"}}]})", {"run", c}).verdicts(),
      Strings{"crash"});
  EXPECT_EQ(OnStandIn(known + R"(, {"do": "overrun", "when": {"engine": 0, "only": "y"}}]})", {"run", c})
                .verdicts(),
            Strings{"wrong"});
}

TEST(Verdicts, ACheckThatZerosWouldPassSaysSo) {
  EXPECT_THAT(OnStandIn("{}", {"run", sum_with("data: {x: {constant: 0}}"), "--verbose"}).out,
              HasSubstr("zeros would also pass as y"));
}

}  // namespace
}  // namespace dnnrepro::test
