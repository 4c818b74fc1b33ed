#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "results/compare/samples.hpp"
#include "results/compare/views.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// "x broken on b", for each change, and a last "worse" if the exit status would be 1.
std::string changes_in(const std::vector<NamedRecord>& records, bool as_fleet = false) {
  const Comparison comparison = compare_records(records, as_fleet);
  Strings changes;
  for (const Pairing& pairing : comparison.pairings) {
    for (const Difference& difference : pairing.differences) {
      changes.push_back(fmt::format("{} {} on {}", pairing.id, name_of(difference.kind),
                                    comparison.machines[pairing.machine].label));
    }
  }
  if (comparison.any_worse()) changes.emplace_back("worse");
  return join(changes);
}

std::string change_between(const Result& before, const Result& after) {
  return replace_all(
      replace_all(changes_in({record_of("a", {before}), record_of("b", {after})}), " on b", ""), "x ", "");
}

std::string text_for(const std::vector<NamedRecord>& records) {
  return comparison_text(compare_records(records));
}

TEST(Compare, JudgesEachPairOfOutcomes) {
  const Result pass = passing("x");
  const Result wrong = failing("x");
  const Result error = failing("x", Verdict::error);
  const Result skipped = failing("x", Verdict::skipped);
  for (const Result& same : {pass, wrong, error, skipped, known(wrong)})
    EXPECT_EQ(change_between(same, same), "");
  EXPECT_EQ(change_between(pass, wrong), "broken, worse");
  EXPECT_EQ(change_between(wrong, pass), "fixed");
  EXPECT_EQ(change_between(pass, skipped), "now-skipped, worse");
  EXPECT_EQ(change_between(wrong, skipped), "now-skipped, worse");
  EXPECT_EQ(change_between(skipped, pass), "added");
  EXPECT_EQ(change_between(skipped, wrong), "broken, worse");
  EXPECT_EQ(change_between(known(error), wrong), "broken, worse");
  EXPECT_EQ(change_between(error, known(wrong)), "fixed");
}

TEST(Compare, LooksPastKnown) {
  EXPECT_EQ(change_between(passing("x"), known(failing("x"))), "broken, worse");
  EXPECT_EQ(change_between(known(failing("x")), failing("x")), "");
  Result other_elements = failing("x");
  other_elements.notes.emplace_back(kNotTheKnownFailure);
  EXPECT_EQ(change_between(known(failing("x")), other_elements), "broken, worse");
  Result spread = failing("x");
  spread.tensors.push_back({.name = "indices", .problem = "value"});
  EXPECT_EQ(change_between(known(failing("x")), spread), "broken, worse");
}

TEST(Compare, MatchesStatusesByCategory) {
  Result newer = failing("x", Verdict::error);
  newer.failure->status = "EXECUTION_FAILED_CUDART";
  EXPECT_EQ(change_between(failing("x", Verdict::error), newer), "");
}

TEST(Compare, ListsAddedAndRemovedCasesWithoutAlarm) {
  const std::vector records{record_of("a", {passing("x")}), record_of("b", {passing("y")})};
  EXPECT_EQ(changes_in(records), "x removed on b, y added on b");
  EXPECT_THAT(text_for(records), HasSubstr("No case ran on both sides"));
}

TEST(Compare, ANewFaultOfTheMachineIsNotJustAnAddedCase) {
  Result fault = failing("gpu-count", Verdict::error);
  fault.cause = "environment";
  EXPECT_EQ(changes_in({record_of("a", {passing("x")}), record_of("b", {passing("x"), fault})}),
            "gpu-count broken on b, worse");
}

TEST(Compare, AnotherSeedIsTheSameWorkloadButAnotherShapeIsNot) {
  Result before = passing("x", 1000);
  before.case_json = R"({"op": "reduce", "shape": [8], "seed": 0})";
  Result after = passing("x", 2000);
  after.fingerprint = "other";
  after.case_json = R"({"op": "reduce", "shape": [8], "seed": 1})";
  EXPECT_EQ(change_between(before, after), "slower, worse");
  after.case_json = R"({"op": "reduce", "shape": [16], "seed": 1})";
  EXPECT_EQ(change_between(before, after), "removed, added");
}

TEST(Compare, TellsLostAccuracyFromLuck) {
  const auto with_error = [](double error, int64_t elements = 1000) {
    Result result = passing("x");
    result.tensors = {{.name = "y", .error = error, .limit = 4e-3, .checked = elements}};
    return result;
  };
  EXPECT_EQ(change_between(with_error(1e-6), with_error(5e-4)), "less-accurate, worse");  // f32 to TF32
  EXPECT_EQ(change_between(with_error(5e-4), with_error(1e-6)), "");
  EXPECT_EQ(change_between(with_error(3e-4), with_error(1.5e-3)), "");
  EXPECT_EQ(change_between(with_error(0), with_error(1e-6)), "");
  EXPECT_EQ(change_between(with_error(1e-6, 1), with_error(5e-4, 1)), "");
  EXPECT_EQ(change_between(with_error(1e-6, 1), with_error(3e-3, 1)), "less-accurate, worse");
}

// A bench of 5 us to 10 ms in a new process: launch-bound calls drift by up to 30%, the others by up to 2%.
NamedRecord drifting_bench(Random& random, double slowdown = 1) {
  std::vector<Result> results;
  for (int step = 0; step < 80; ++step) {
    const double typical = 5 * std::pow(1.1, step);
    const double drift = 1 + random.fraction() * (typical <= 100 ? 0.3 : 0.02);
    results.push_back(passing(std::to_string(typical), typical * drift * slowdown));
  }
  return record_of("a", results);
}

TEST(Compare, DriftRaisesNoAlarm) {
  Random random(1);
  for (int round = 0; round < 30; ++round)
    EXPECT_EQ(changes_in({drifting_bench(random), drifting_bench(random)}), "");
  std::vector<NamedRecord> fleet;
  for (int node = 0; node < 16; ++node) fleet.push_back(drifting_bench(random));
  EXPECT_EQ(changes_in(fleet), "");
}

TEST(Compare, CatchesATenthInEveryKernelBoundCase) {
  Random random(2);
  for (int round = 0; round < 10; ++round) {
    const std::vector records{drifting_bench(random), drifting_bench(random, 1.1)};
    for (const Pairing& pairing : compare_records(records).pairings) {
      if (pairing.before->timing->median_us < 150) continue;
      ASSERT_EQ(pairing.differences.size(), 1) << pairing.id;
      EXPECT_EQ(pairing.differences[0].kind, ChangeKind::slower);
    }
  }
  EXPECT_EQ(change_between(passing("x", 1100), passing("x", 1000)), "faster");
  EXPECT_EQ(change_between(passing("x", 20), passing("x", 40)), "slower, worse");
}

TEST(Compare, WidensTheMarginForTimesThatDeserveLessTrust) {
  const std::vector<void (*)(Result&)> doubts{
      [](Result& result) { result.timing->careful = false; },
      [](Result& result) { result.timing->disturbances = {"throttled"}; },
      [](Result& result) { result.timing->spread = 0.3; },
      [](Result& result) { result.timing->launch_us = 0.9 * result.timing->median_us; }};
  for (const auto doubt : doubts) {
    std::vector results{passing("x", 1000), passing("x", 1150), passing("x", 1900)};
    for (Result& result : results) doubt(result);
    EXPECT_EQ(change_between(results[0], results[1]), "");
    EXPECT_EQ(change_between(results[0], results[2]), "slower, worse");
  }
}

TEST(Compare, TrustsAShortTimeMoreIfItsCallsWereQueuedAhead) {
  std::vector results{passing("x", 40), passing("x", 44), passing("x", 52)};
  EXPECT_EQ(change_between(results[0], results[2]), "");
  for (Result& result : results) result.timing->queued_ahead = true;
  EXPECT_EQ(change_between(results[0], results[1]), "");
  EXPECT_EQ(change_between(results[0], results[2]), "slower, worse");
}

TEST(Compare, SaysWhenTimesCannotBeCompared) {
  Result cold = passing("x", 3000);
  cold.timing->cold_l2 = true;
  EXPECT_EQ(change_between(passing("x", 1000), cold), "");
  EXPECT_THAT(text_for({record_of("a", {passing("x", 1000)}), record_of("b", {cold})}),
              HasSubstr("speed was not compared"));
}

TEST(Compare, NeverCallsATimeUnchangedThatWasTakenInAnotherWay) {
  Result before = passing("x", 400);
  before.timing->launch_us = 390;
  Result gated = passing("x", 520);
  gated.timing->queued_ahead = true;
  for (const Result& after : {gated, passing("x")}) {
    const Comparison comparison = compare_records({record_of("a", {before}), record_of("b", {after})});
    EXPECT_THAT(
        comparison_text(comparison),
        testing::AllOf(HasSubstr("the times of 1 case cannot be compared"), Not(HasSubstr("no change"))));
    EXPECT_THAT(html_page(comparison),
                testing::AllOf(HasSubstr(">incomparable<"), Not(HasSubstr(">unchanged<"))));
    EXPECT_EQ(comparison_json(comparison)["incomparable_times"][0]["id"], "x");
  }
  gated.timing->median_us = 1200;
  EXPECT_EQ(change_between(before, gated), "slower, worse");
}

TEST(Compare, IsNotGreenWhenNothingWasTested) {
  const NamedRecord good = record_of("a", {passing("x"), passing("y")});
  NamedRecord stopped = record_of("b", {passing("x")});
  stopped.record.interrupted = true;
  const NamedRecord skipped = record_of("c", {failing("x", Verdict::skipped)});
  const auto status = [](const std::vector<NamedRecord>& records) {
    const Comparison comparison = compare_records(records);
    EXPECT_EQ(has_text(junit_xml(comparison), "failures=\"0\" errors=\"0\""),
              comparison.exit_status() == kExitFine);
    return comparison.exit_status();
  };
  EXPECT_EQ(status({good, good}), kExitFine);
  EXPECT_EQ(status({good, stopped}), kExitFailed);
  EXPECT_EQ(status({stopped, good}), kExitFailed);
  EXPECT_EQ(status({good, good, stopped}), kExitFailed);
  EXPECT_EQ(status({skipped, skipped}), kExitAllSkipped);
  EXPECT_EQ(status({good, record_of("d", {passing("z")})}), kExitAllSkipped);
  EXPECT_EQ(status({skipped, skipped, skipped}), kExitFailed);
}

TEST(Compare, ShowsLessMemory) {
  std::vector records{record_of("a", {passing("x")}), record_of("b", {passing("x")})};
  records[0].record.environment.gpus[0].total_bytes = int64_t{80} << 30;
  records[1].record.environment.gpus[0].total_bytes = int64_t{40} << 30;
  EXPECT_THAT(text_for(records), HasSubstr("gpu_memory    80.0 GiB -> 40.0 GiB"));
}

TEST(Compare, ShowsWhatDiffersInTheEnvironment) {
  std::vector records{record_of("a", {passing("x")}), record_of("b", {passing("x")})};
  records[0].record.environment.cudnn = "9.14.0";
  records[1].record.environment.variables["NVIDIA_TF32_OVERRIDE"] = "0";
  EXPECT_THAT(text_for(records),
              testing::AllOf(HasSubstr("9.14.0 -> 9.19.0"), HasSubstr("$NVIDIA_TF32_OVERRIDE (none) -> 0"),
                             testing::Not(HasSubstr("driver"))));
}

TEST(Compare, PairsGpusByNumberAndMissesOneThatIsGone) {
  const NamedRecord two = record_of("a", {passing("x"), on_gpu(1, passing("x"))}, 2);
  EXPECT_EQ(changes_in({two, record_of("b", {passing("x"), on_gpu(1, failing("x"))}, 2)}),
            "x broken on b GPU 1, worse");
  EXPECT_EQ(changes_in({two, record_of("b", {passing("x")}, 1)}), "x now-skipped on b GPU 1, worse");
  EXPECT_EQ(changes_in({two, record_of("b", {passing("x")}, 2)}), "x removed on b GPU 1");
  EXPECT_EQ(changes_in({record_of("a", {passing("x")}), record_of("b", {on_gpu(3, passing("x"))}, 4)}), "");
}

TEST(Fleet, FindsTheOddMachineWhereverItStands) {
  for (size_t odd = 0; odd < 3; ++odd) {
    std::vector<NamedRecord> records;
    for (size_t node = 0; node < 3; ++node) {
      records.push_back(record_of(std::to_string(node), {node == odd ? failing("x") : passing("x"),
                                                         passing("y", node == odd ? 1200 : 1000)}));
    }
    records[odd].record.environment.driver = "535.1";
    EXPECT_EQ(changes_in(records), fmt::format("x broken on {0}, y slower on {0}, worse", odd));
    EXPECT_THAT(text_for(records), HasSubstr(fmt::format("Odd one out: {0} (host-{0}), in 2 cases", odd)));
    EXPECT_THAT(text_for(records), HasSubstr(fmt::format("580.65.06 in 2 records; 535.1 in {}", odd)));
  }
}

TEST(Fleet, FindsTheOddGpuOfOneRecord) {
  EXPECT_EQ(changes_in({record_of(
                "a", {passing("x", 1000), on_gpu(1, passing("x", 1300)), on_gpu(2, passing("x", 1005))}, 3)}),
            "x slower on a GPU 1, worse");
  EXPECT_THROW(changes_in({record_of("a", {passing("x")})}), InputError);
}

TEST(Fleet, OfTwoEqualsBlamesTheWorse) {
  EXPECT_EQ(changes_in({record_of("a", {failing("x"), passing("y", 1300)}),
                        record_of("b", {passing("x"), passing("y", 1000)})},
                       true),
            "x broken on a, y slower on a, worse");
}

TEST(Fleet, IsNotGreenWhenMostMachinesFail) {
  const auto most = [](const Result& result) {
    return std::vector{record_of("a", {result}), record_of("b", {result}), record_of("c", {passing("x")})};
  };
  EXPECT_EQ(changes_in(most(failing("x"))), "x fixed on c, worse");
  EXPECT_EQ(changes_in(most(known(failing("x")))), "x fixed on c");
}

TEST(Fleet, ComparesSpeedWithinOneGpuModel) {
  std::vector records{record_of("a", {passing("x", 1000)}), record_of("b", {passing("x", 1000)}),
                      record_of("c", {passing("x", 3000)})};
  records[2].record.environment.gpus[0].name = "Model B";
  EXPECT_EQ(changes_in(records), "");
}

TEST(Fleet, ListsCasesThatOneMachineAloneHasOrLacks) {
  EXPECT_EQ(changes_in({record_of("a", {passing("x")}), record_of("b", {passing("x")}),
                        record_of("c", {passing("y")})}),
            "x removed on c, y added on c");
}

TEST(Compare, WeighsAProgramsCallsByHowOftenItMadeThem) {
  const auto bench = [](const char* name, double common_us, double rare_us) {
    std::vector results{passing("common", common_us), passing("rare", rare_us), failing("bad"),
                        passing("other", 1e6)};
    results[0].weight = 1000;
    results[1].weight = results[2].weight = 10;
    return record_of(name, results);
  };
  EXPECT_THAT(
      text_for({bench("a", 900, 10'000), bench("b", 600, 20'000)}),
      testing::AllOf(HasSubstr("1.00 s -> 800.00 ms (-20%, margin 7%), without 1 case"),
                     HasSubstr("-30% of that is from common, made 1,000 times\n+10% of that is from rare")));
}

}  // namespace
}  // namespace dnnrepro::test
