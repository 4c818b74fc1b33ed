#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <set>

#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "search/causes.hpp"
#include "search/generate.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

OnStandIn hunt_on(const std::string& settings, const TempFolder& folder, Strings more) {
  more.insert(more.begin(), {"hunt", "--seconds", "400", "--out", folder.path()});
  return {settings, more};
}

TEST(HuntCommand, IsNotGreenWhenEveryCaseIsRefused) {
  const OnStandIn hunt(fault("fail", "", R"("status": "NOT_SUPPORTED")"),
                       {"hunt", "--op", "softmax", "--cases", "3"});
  EXPECT_EQ(hunt.json["compared"], 0);
  EXPECT_EQ(hunt.status, 3);
}

TEST(Generator, IsSeededValidAndReachesEveryOption) {
  for (const Schema* schema : all_ops()) {
    Random random(1);
    Random twin(1);
    std::set<std::string> seen;
    for (int i = 0; i < (contains(Strings{"graph", "attention"}, schema->name()) ? 120 : 600); ++i) {
      const Case c = generate_case(op_named(schema->name()), random);
      ASSERT_EQ(fingerprint(parse_cases(inline_form(c), all_ops()).at(0)),
                fingerprint(generate_case(op_of(c), twin)))
          << inline_form(c);
      for (const auto& [name, value] : c.params) seen.insert(name);
    }
    for (const Param& param : schema->params()) {
      // Any other `lengths_in` breaks cuDNN's contract, and only an engine knows its knobs' ranges.
      EXPECT_TRUE(seen.contains(param.name) || param.name == "lengths_in" || param.name == "knobs" ||
                  param.choices == Strings{"forward"})
          << schema->name() << " " << param.name;
    }
  }
}

TEST(Generator, DrawsAttentionThatCanShowTheKnownNanOften) {
  Random random(2);
  int fitting = 0;
  for (int i = 0; i < 200; ++i) {
    const Case c = generate_case(op_named("attention"), random);
    const bool is_low =
        std::ranges::any_of(c.data, [](const auto& data) { return data.second.numbers[0] < -5; });
    fitting += is_low && known_problem_shown_by("attention/nan-dq")->fits(c) ? 1 : 0;
  }
  EXPECT_GE(fitting, 2);
}

TEST(Generator, BringsEachAttentionKernelBackWithOtherLengths) {
  Random random(5);
  CaseSource source;
  std::set<std::string> cases;
  std::set<std::string> kernels;
  for (int i = 0; i < 150; ++i) {
    const Case c = source.next(op_named("attention"), random);
    ASSERT_FALSE(op_of(c).misuse(c)) << inline_form(c);
    cases.insert(fingerprint(parse_cases(inline_form(c), all_ops()).at(0)));
    Json kernel = case_json(c);
    for (const char* key :
         {"q_len", "kv_len", "q_lengths", "kv_lengths", "window", "bias", "layout", "seed", "data", "offset"})
      kernel.erase(key);
    kernels.insert(kernel.dump());
  }
  EXPECT_EQ(cases.size(), 150);
  EXPECT_THAT(kernels.size(), testing::AllOf(testing::Ge(45), testing::Le(70)));
}

TEST(Generator, DrawsBigCasesRoundThePowersAndWithinTheirRoom) {
  Random random(3);
  std::set<int> powers;
  for (int i = 0; i < 40; ++i) {
    const Case c = generate_big_case(op_named(i % 2 == 0 ? "conv" : "reduce"), random, 30e9).value();
    EXPECT_LE(tensor_bytes(c), 30e9);
    for (const Size& size : sizes_of(c)) powers.insert(size.value >= 65535 && size.value <= 65537 ? 16 : 0);
    for (const TensorSpec& spec : tensors_of(c)) {
      for (const int power : {31, 32})
        powers.insert(std::abs(std::ldexp(spec.layout.count(), -power) - 1) < 1e-3 ? power : 0);
    }
  }
  EXPECT_THAT(powers, testing::IsSupersetOf({16, 31, 32}));
  EXPECT_FALSE(generate_big_case(op_named("softmax"), random, 1000));
}

TEST(Generator, DrawsBigGraphs) {
  Random random(4);
  for (int i = 0; i < 10; ++i) {
    const Case c = generate_big_case(op_named("graph"), random, 30e9).value();
    EXPECT_GE(std::ranges::max(sizes_of(c), {}, &Size::value).value, 65535) << inline_form(c);
    EXPECT_EQ(fingerprint(parse_cases(inline_form(c), all_ops()).at(0)), fingerprint(c));
  }
}

TEST(Generator, DrawsOpsThatCompileLessOften) {
  const std::vector<const Op*> ops{&op_named("ctc"), &op_named("conv"), &op_named("attention"),
                                   &op_named("graph")};
  Ints counts;
  for (const Op* op : ops) counts.push_back(std::ranges::count(weighted_by_speed(ops), op));
  EXPECT_EQ(counts, (Ints{10, 10, 1, 1}));
  EXPECT_THAT(weighted_by_speed({ops[0], ops[1]}), testing::ElementsAre(ops[0], ops[1]));
}

TEST(HuntCommand, RunsEachCaseOnBothVersionsAndPutsRegressionsFirst) {
  const std::string in_both = R"({"do": "corrupt", "when": {"op": "softmax", "algo": "log"}})";
  const StandIn older(R"({"version": "9.14.0", "faults": [)" + in_both + "]}");
  const TempFolder folder;
  const OnStandIn run = hunt_on(
      R"({"faults": [)" + in_both + R"(, {"do": "fail", "when": {"op": "softmax", "dtype": "f16"}}]})",
      folder, {"--cudnn", older.folder(), "--op", "softmax", "--cases", "120", "--jobs", "4"});
  EXPECT_EQ(run.json["tried"], 120);
  ASSERT_EQ(run.json["findings"].size(), 2) << run.out;
  EXPECT_EQ(run.json["findings"][0]["regression"], true);
  EXPECT_EQ(run.json["findings"][0]["case"]["dtype"], "f16");
  EXPECT_EQ(run.json["findings"][1]["fails_on"].size(), 2);
  EXPECT_THAT(run.out, testing::ContainsRegex("\nregression: .*fails on 9.19.0; passes on 9.14.0"));
}

TEST(HuntCommand, ARefusalIsNoFailureOfThatVersion) {
  const StandIn older(
      R"({"version": "9.14.0", "faults": [{"do": "fail", "status": "NOT_SUPPORTED", "when": {"op": "softmax"}}]})");
  const TempFolder folder;
  const OnStandIn run = hunt_on(fault("corrupt", R"("op": "softmax")"), folder,
                                {"--cudnn", older.folder(), "--op", "softmax", "--cases", "12"});
  EXPECT_EQ(run.json["findings"].at(0)["fails_on"], Json::array({"9.19.0"})) << run.out;
}

TEST(HuntCommand, KeepsItsFindingsWhenOneCudnnCannotStart) {
  const StandIn broken(R"({"version": "9.14.0", "create_status": "NOT_INITIALIZED"})");
  const TempFolder folder;
  const OnStandIn run = hunt_on(fault("corrupt", R"("op": "softmax")"), folder,
                                {"--cudnn", broken.folder(), "--op", "softmax", "--cases", "12"});
  EXPECT_THAT(run.json["findings"], testing::Not(testing::IsEmpty())) << run.out;
  EXPECT_THAT(run.err, testing::HasSubstr("cudnnCreate"));
}

TEST(HuntCommand, FailuresThatThereIsNoTimeToShrinkAreOneFindingOfEachKind) {
  const TempFolder folder;
  const OnStandIn run(R"({"compile_seconds": 1, "faults": [{"do": "corrupt", "when": {"op": "conv"}}]})",
                      {"hunt", "--op", "conv", "--seconds", "0.5", "--jobs", "8", "--out", folder.path()});
  std::set<std::string> reasons;
  for (const Json& finding : run.json["findings"])
    reasons.insert(finding["reason"].get<std::string>().substr(0, 2));
  EXPECT_FALSE(reasons.empty()) << run.out;
  EXPECT_LE(run.json["findings"].size(), reasons.size() + 1) << run.out;
}

TEST(HuntCommand, CtrlCKeepsTheFailuresThatWereNotYetShrunk) {
  // The second cuDNN gets a batch once the first has run it, and the shrinking waits for both.
  const TempFolder folder;
  const StandIn wrong(fault("corrupt", R"("op": "softmax")"));
  const StandIn stuck(fault("hang", R"("op": "softmax")", R"("mark": )" + Json(folder / "mark").dump()));
  const OutputFile output;
  Process run({.command = {program_path(), "hunt", "--op", "softmax", "--cases", "12", "--no-corpus",
                           "--cudnn", wrong.folder(), "--cudnn", stuck.folder(), "--timeout", "600", "--out",
                           folder / "found", "--json", folder / "out.json"},
               .descriptors = {{1, output.descriptor()}}});
  while (!is_present(folder / "mark")) ASSERT_FALSE(run.wait(0.02));
  kill(run.id(), SIGINT);
  EXPECT_EQ(run.wait(60), 130);
  const Json findings = Json::parse(folder.read("out.json"))["findings"];
  int hits = 0;
  for (const Json& finding : findings) {
    EXPECT_EQ(finding["confirmed"], false);
    hits += finding["hits"].get<int>();
  }
  EXPECT_EQ(hits, 6);
  EXPECT_EQ(list_folder(folder / "found").size(), findings.size());
  EXPECT_THAT(output.tail(1 << 16), testing::HasSubstr("stopped before it could confirm"));
}

// A graph whose every size is 1 has no size to shrink.
TEST(KnownCases, AreRecognisedWhateverTheirSizes) {
  const std::vector<Case> known = parse_cases(
      "{op: graph, tensors: {x: [1, 1, 1]}, nodes: [{op: relu, a: x, out: y}], engine: 2}", all_ops());
  const auto traits = traits_of(known[0]);
  const Trait engine = *std::ranges::find(traits, "engine", &Trait::key);
  const Shrunk shrunk{
      .smallest = known[0], .result = {}, .boundary = Boundary{without(known[0], engine).value(), engine}};
  ASSERT_THAT(sizes_of(known[0]), testing::IsEmpty());
  EXPECT_EQ(find_in_corpus(shrunk, known, [](const Case&) { return true; }), known.data());
}

TEST(HuntCommand, FindsNothingInAHealthyLibrary) {
  const TempFolder folder;
  const OnStandIn run = hunt_on("{}", folder, {"--cases", "200"});
  EXPECT_EQ(run.status, 0) << run.out;
  EXPECT_EQ(run.json["tried"], 200);
  EXPECT_GT(run.json["compared"], 100);
  EXPECT_THAT(list_folder(folder.path()), testing::IsEmpty());
}

TEST(HuntCommand, SetsAKnownDefectAsideWithoutHidingANewOneOfTheSameSignature) {
  const std::string settings = R"({"faults": [{"do": "corrupt", "when": {"label_lengths": 0}},
                                              {"do": "corrupt", "when": {"algo": "nondeterministic", "time": {"from": 3}}}]})";
  const TempFolder folder;
  const OnStandIn run = hunt_on(settings, folder, {"--op", "ctc", "--cases", "200"});
  EXPECT_EQ(run.status, 1);
  ASSERT_EQ(run.json["findings"].size(), 1) << run.out;
  EXPECT_EQ(run.json["findings"][0]["case"]["time"], 3);
  EXPECT_EQ(run.json["known"].at(0)["id"], "ctc/empty-label");
  EXPECT_EQ(OnStandIn(settings, {"run", folder.path()}).verdicts(), Strings{"wrong"});
  EXPECT_EQ(
      hunt_on(settings, folder, {"--op", "ctc", "--cases", "200", "--no-corpus"}).json["findings"].size(), 2);
}

TEST(HuntCommand, TakesNoLowThresholdForAKnownDefectThatHappensToPassIt) {
  const TempFolder folder;
  for (const char* when : {R"("label_lengths": {"from": 2})", R"("time": {"from": 4})"}) {
    for (const char* action : {"corrupt", "fail"}) {
      const OnStandIn run = hunt_on(fault(action, when), folder, {"--op", "ctc", "--cases", "30"});
      EXPECT_THAT(run.json["known"], testing::IsEmpty()) << run.out;
      EXPECT_EQ(run.json["findings"].size(), 1) << run.out;
      EXPECT_EQ(run.json["tried"], 30);
    }
  }
}

TEST(HuntCommand, SaysThatAHangUnderItsShortTimeoutMayBeACompilation) {
  const TempFolder folder;
  for (const std::string action : {"hang", "corrupt"}) {
    const OnStandIn run(fault(action, R"("op": "softmax")"),
                        {"hunt", "--op", "softmax", "--cases", "1", "--timeout",
                         action == "hang" ? "3" : "20", "--seconds", "4", "--out", folder.path()});
    EXPECT_EQ(run.json["findings"].size(), 1) << run.out;
    EXPECT_EQ(has_text(run.out, "may be no hang"), action == "hang") << run.out;
  }
}

TEST(HuntCommand, OneDefectOfTwoEntryPointsIsOneFinding) {
  const TempFolder folder;
  const OnStandIn run = hunt_on(fault("fail", R"("op": "ctc", "time": {"from": 2})"), folder,
                                {"--op", "ctc", "--cases", "150"});
  EXPECT_EQ(run.json["findings"].size(), 1) << run.out;
}

TEST(HuntCommand, TakesNoBroadDefectForANarrowKnownOne) {
  const TempFolder folder;
  for (const auto& [op, when] :
       std::vector<std::pair<std::string, std::string>>{{"rnn", R"("op": "rnn")"},
                                                        {"rnn", R"("cell": "lstm")"},
                                                        {"reduce", R"("function": "max")"},
                                                        {"reduce", R"("shape": {"from": 20})"}}) {
    const OnStandIn run = hunt_on(fault("corrupt", when), folder, {"--op", op, "--cases", "100"});
    EXPECT_THAT(run.json["findings"], testing::Not(testing::IsEmpty())) << run.out;
  }
}

TEST(HuntCommand, FindsNoDefectOnAGpuThatFailsEverything) {
  const TempFolder folder;
  const OnStandIn run = hunt_on(fault("corrupt"), folder, {"--cases", "40"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.json["findings"], testing::IsEmpty());
  EXPECT_THAT(run.err, testing::HasSubstr("tiny cases of other ops fail too"));
}

TEST(HuntCommand, BlamesABrokenMachineAndNoCase) {
  const TempFolder folder;
  const OnStandIn run = hunt_on(R"({"create_status": "NOT_INITIALIZED"})", folder, {});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.json["findings"], testing::IsEmpty());
  EXPECT_THAT(run.err, testing::HasSubstr("cudnnCreate"));
}

}  // namespace
}  // namespace dnnrepro::test
