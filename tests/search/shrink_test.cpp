#include "search/shrink.hpp"

#include <gmock/gmock.h>

#include "base/hash.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "results/check/verdict.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

// `failure_of` names the call that fails for a case, or gives "" for a pass.
Shrunk shrink_with(const std::string& yaml, const std::function<std::string(const Case&)>& failure_of,
                   const ShrinkOptions& options = {}) {
  const RunCase run = [&](const Case& c) {
    Result result = result_for(c);
    if (const std::string call = failure_of(c); !call.empty()) result.failure = {call, "EXECUTION_FAILED"};
    observe(result, c);
    return result;
  };
  const Case c = parse_cases(yaml, all_ops()).at(0);
  return shrink(c, run_until_failure(c, run), run, options);
}

const std::string kLargeCtc =
    "{op: ctc, time: 40, batch: 70001, classes: 29, label_lengths: 7, api: device, seed: 3}";

TEST(Shrink, FindsTheExactBoundaryWithAllElseLeast) {
  const Shrunk shrunk =
      shrink_with(kLargeCtc, [](const Case& c) { return c.integer("batch") >= 65536 ? "call" : ""; });
  EXPECT_EQ(inline_form(shrunk.smallest),
            "{op: ctc, time: 1, batch: 65536, classes: 2, label_lengths: 1, pass: forward, seed: 0}");
  EXPECT_EQ(shrunk.boundary->passing.integer("batch"), 65535);
  EXPECT_EQ(shrunk.sentence(), "fails with a batch of 65,536 or more, and passes with 65,535");
  EXPECT_LT(shrunk.probes - std::ssize(shrunk.rule.tried_values(true)) + 1, 40)
      << "apart from the larger sizes";
}

TEST(Shrink, NeverSlipsIntoAnotherFailure) {
  const Shrunk shrunk =
      shrink_with(kLargeCtc, [](const Case& c) { return c.integer("time") < 10 ? "other" : "call"; });
  EXPECT_EQ(shrunk.smallest.integer("time"), 10);
  EXPECT_EQ(shrunk.result.failure->call, "call");
}

TEST(Shrink, KeepsTheOneSampleThatMatters) {
  const Shrunk shrunk = shrink_with(
      "{op: ctc, time: 9, batch: 6, classes: 9, label_lengths: [3, 2, 4, 1, 0, 2], input_lengths: [9, 8, 7, "
      "6, 5, 4]}",
      [](const Case& c) { return contains(c.integers("label_lengths"), 0) ? "call" : ""; });
  EXPECT_EQ(shrunk.smallest.integer("batch"), 1);
  EXPECT_EQ(shrunk.sentence(), "fails with a 0 in label_lengths, and passes with 1");
}

TEST(Shrink, KeepsTheOptionAndTheValueThatMatter) {
  const Shrunk shrunk = shrink_with(
      "{op: reduce, shape: [2, 3, 1], axes: [1], function: max, dtype: f16, offset: {x: 1}, data: {x: "
      "{values: [1, 2, 3, -.inf, 5, 6]}}}",
      [](const Case& c) {
        return c.is("function", "max") && c.data.contains("x") && contains(c.data.at("x").numbers, -INFINITY)
                   ? "call"
                   : "";
      });
  EXPECT_EQ(inline_form(shrunk.smallest),
            "{op: reduce, shape: [1], axes: [0], function: max, seed: 0, data: {x: {constant: -.inf}}}");
}

TEST(Shrink, CopesWithAFailureThatComesAndGoes) {
  Random random(1);
  const Shrunk shrunk = shrink_with(kLargeCtc, [&](const Case& c) {
    return c.integer("classes") >= 17 && random.chance(0.4) ? "call" : "";
  });
  EXPECT_EQ(shrunk.smallest.integer("classes"), 17);
  EXPECT_GT(shrunk.tries, 1);
}

TEST(Shrink, NamesTheValueThatReallyPassed) {
  const Shrunk shrunk = shrink_with(
      "{op: conv, shape: [1, 4, 3], filters: 64, kernel: 1, groups: 4}",
      [](const Case& c) { return c.integer("groups") == 4 && c.integer("filters") >= 32 ? "call" : ""; });
  EXPECT_EQ(shrunk.sentence(), "fails with 32 filters or more, and passes with 28");
}

TEST(Shrink, StopsWhenItsTimeIsSpent) {
  const Shrunk shrunk = shrink_with(kLargeCtc, [](const Case&) { return "call"; }, {.seconds = 0});
  EXPECT_FALSE(shrunk.complete);
  EXPECT_EQ(shrunk.smallest.integer("batch"), 70001);
}

TEST(ShrinkCommand, ShrinksAKnownFailureAndSavesIt) {
  const TempFolder folder;
  const OnStandIn run(fault("corrupt", R"("label_lengths": 0)"),
                      {"shrink", "ctc/all-labels-empty", "--out", folder / "small.yaml"});
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.json["case"]["label_lengths"], 0);
  EXPECT_EQ(run.json["passing_neighbour"]["label_lengths"], 1);
  EXPECT_EQ(parse_cases(folder.read("small.yaml"), all_ops()).at(0).integer("time"), 1);
}

TEST(ShrinkCommand, RefusesACaseThatPasses) {
  const OnStandIn run("{}", {"shrink", "ctc/one-label"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("nothing to shrink"));
}

}  // namespace
}  // namespace dnnrepro::test
