// Why a job is slow or hungry, on the stand-in and from accounts that are made up.
#include <gmock/gmock.h>

#include "explain/costs/gain.hpp"
#include "explain/evidence/watched.hpp"
#include "model/case/load.hpp"
#include "ops/op.hpp"

namespace dnnrepro::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class SlowJobs : public Watched {
 protected:
  // One call for each of these, with nothing else in between.
  Strings each_of(const std::string& form, int count) const {
    Strings cases;
    for (int i = 0; i < count; ++i) cases.push_back(replace_all(form, "#", std::to_string(8 + i)));
    return runner(cases);
  }
  const Json& first_cost() const { return answer_["costs"].at(0); }
};

TEST_F(SlowJobs, PlansForNewSizesAreNamedWithTheSizeThatChanges) {
  use(R"({"compile_seconds": 0.1})");
  const Strings program =
      each_of("{op: attention, batch: 1, heads: 1, q_len: 1, kv_len: #, head_size: 8, pass: inference}", 12);
  EXPECT_EQ(blame(program, {"--html", folder_ / "answer.html"}), "none") << run_.err;
  EXPECT_EQ(run_.status, 0);
  EXPECT_EQ(first_cost()["cause"], "plan-building");
  EXPECT_GE(first_cost()["seconds"], 1.2);
  EXPECT_TRUE(first_cost()["bytes"].is_null());
  EXPECT_THAT(run_.err, AllOf(HasSubstr("building 12 attention plans, one for each new key length."),
                              HasSubstr("not levelling off"), HasSubstr("In PyTorch: ")));
  EXPECT_THAT(folder_.read("answer.html"),
              AllOf(HasSubstr("plans for new sizes: attention"), HasSubstr("<polyline")));
}

// The job makes twelve plans, or one by `short`. After its first run it does `later_runs`.
class Remedies : public SlowJobs {
 protected:
  const Json& tried(const std::string& later_runs, const std::string& with_remedy = R"(short "$@")") {
    use(R"({"compile_seconds": 0.4})");
    Strings program = each_of(
        "{op: attention, batch: 1, heads: 1, q_len: 1, kv_len: #, head_size: 8, pass: inference}", 12);
    const std::string script = fmt::format(
        R"(short() {{ exec "${{@:1:$#-11}}"; }}; [ -z "$TORCH_CUDNN_SDPA_DEPRIORITIZED" ] || {{ {}; exit; }}
           if mkdir "$0"; then "$@"; else {}; fi)",
        with_remedy, later_runs);
    program.insert(program.begin(), {"bash", "-c", script, folder_ / "has-run"});
    explain(program, {"--rerun"});
    return first_cost()["workarounds"].at(0);
  }
};

TEST_F(Remedies, AreVerifiedAgainstTheQuickerRunWithoutThem) {
  const Json& remedy = tried(R"(echo '{"compile_seconds": 0.2}' >"$LD_LIBRARY_PATH/stand-in.json"; "$@")");
  EXPECT_EQ(remedy["verified"], true) << run_.err;
  const std::string seen = remedy["seen"];
  EXPECT_LT(std::stod(seen.substr(seen.find("in place of ") + 12)),
            answer_["time"]["seconds"].get<double>() - 0.1);
}

TEST_F(Remedies, AreNotVerifiedByWarmCaches) {
  const auto run_with = [](const char* seconds) {
    return fmt::format(R"(echo '{{"compile_seconds": {}}}' >"$LD_LIBRARY_PATH/stand-in.json"; "$@")",
                       seconds);
  };
  EXPECT_EQ(tried(run_with("0"), run_with("0.2"))["verified"], false) << run_.err;
}

TEST_F(Remedies, AreNotVerifiedByAJobThatFindsItsCheckpoint) {
  const Json& remedy = tried(R"(short "$@")");
  EXPECT_TRUE(remedy["verified"].is_null()) << run_.err;
  EXPECT_TRUE(remedy["speedup"].is_null());
}

// In each, `?` is the model's and `@` is its input's.
class Layers : public SlowJobs, public testing::WithParamInterface<std::string> {
 protected:
  void run_with(const std::string& models, const std::string& inputs) {
    use(R"({"compile_seconds": 0.05})");
    EXPECT_EQ(blame(each_of(replace_all(replace_all(GetParam(), "?", models), "@", inputs), 9)), "none")
        << run_.err;
  }
};

TEST_P(Layers, ThatEachGetOnePlanAreNoCost) {
  run_with("#", "20");
  EXPECT_THAT(answer_["costs"], testing::IsEmpty());
  EXPECT_EQ(answer_["time"]["lines"][0]["first_plans"]["count"], 9);
}

TEST_P(Layers, WhoseInputKeepsChangingAre) {
  run_with("8", "2#");
  EXPECT_EQ(first_cost()["cause"], "plan-building");
  EXPECT_EQ(answer_["time"]["lines"][0]["first_plans"]["count"], 1);
}

INSTANTIATE_TEST_SUITE_P(
    AtOneLine, Layers,
    testing::Values(
        "{op: conv, shape: [1, 2, 3, @], filters: ?, kernel: 1, pass: forward}",
        "{op: conv, shape: [1, 2, 1, @], filters: 2, kernel: [1, 2], dilation: [1, ?], pass: forward}",
        "{op: conv, shape: [1, 2, 1, @], filters: 2, kernel: 1, stride: [1, ?], pass: forward}",
        "{op: attention, batch: 1, heads: ?, q_len: 2, kv_len: @, head_size: 8, pass: inference}",
        "{op: graph, tensors: {x: [1, 2, 1, @], w: [2, 2, 1, 2]}, "
        "nodes: [{op: conv, x: x, weight: w, dilation: [1, ?], out: t}, {op: relu, a: t, out: y}]}",
        "{op: graph, tensors: {a: [1, @, 8], b: [1, 8, ?]}, nodes: [{op: matmul, a: a, b: b, out: y}]}",
        "{op: graph, tensors: {a: [1, @, ?], b: [1, ?, 8]}, nodes: [{op: matmul, a: a, b: b, out: y}]}",
        "{op: graph, tensors: {x: [1, ?, 2, @], b: [1, ?, 1, 1]}, nodes: [{op: add, a: x, b: b, out: y}]}",
        "{op: graph, tensors: {q: [1, ?, 2, 8], k: [1, ?, 8, @], v: [1, ?, @, 8]}, nodes: [{op: matmul, a: "
        "q, "
        "b: k, out: s}, {op: relu, a: s, out: p}, {op: matmul, a: p, b: v, out: y}]}"),
    [](const auto& each) { return std::to_string(each.index); });

TEST_F(SlowJobs, ASearchAtEachNewSizeIsAutotuning) {
  use(R"({"compile_seconds": 0.03})");
  Strings cases;
  for (int size = 3; size < 13; ++size) {
    for (const int engine : {0, 1})
      cases.push_back(
          fmt::format("{{op: conv, shape: [1, 2, {}, 3], filters: 2, kernel: 1, pass: forward, engine: {}}}",
                      size, engine));
  }
  EXPECT_EQ(blame(runner(cases)), "none") << run_.err;
  EXPECT_EQ(first_cost()["cause"], "autotuning");
  EXPECT_THAT(run_.err,
              AllOf(HasSubstr("10 times, once for each new input size"), HasSubstr("benchmark = False")));
}

// The stand-in's clock says that each call takes a second, and its heuristics take engine 1.
const std::string kConv = "{op: conv, shape: [4, 4, 5, 5], filters: 4, kernel: 3, pass: forward, ";
std::string slowed(const std::string& when, const std::string& more = "") {
  return fmt::format(
      R"({{"fixed_us": 1000000, "faults": [{{"do": "slow", "percent": 200, "when": {{{}}}}}{}]}})", when,
      more);
}

TEST_F(SlowJobs, ASlowEngineIsReportedIfTheFasterOneIsRight) {
  use(slowed(R"("engine": 1)"));
  EXPECT_EQ(blame(runner({kConv + "layout: nhwc}"})), "none") << run_.err;
  EXPECT_EQ(first_cost()["cause"], "slow-engine");
  EXPECT_NEAR(first_cost()["seconds"], 2, 0.01);
  const Json both = json_of(run_dnnrepro(
      {"run", folder_ / "report/slow-engine.yaml", "--cudnn", stand_in_->folder(), "--json", "-"}));
  EXPECT_EQ(both["results"][1]["case"]["shape"][0], 1);
  EXPECT_NEAR(both["results"][0]["timing"]["median_us"].get<double>() /
                  both["results"][1]["timing"]["median_us"].get<double>(),
              3, 0.1);
  EXPECT_THAT(folder_.read("report/slow-engine.py"),
              HasSubstr("make(1, 4, 5, 5), make(4, 4, 3, 3), make(1, 4, 3, 3)"));

  use(slowed(R"("engine": 1)",
             R"(, {"do": "corrupt", "when": {"engine": 0, "filters": 4, "layout": "nhwc"}})"));
  explain(runner({kConv + "layout: nhwc}"}));
  EXPECT_THAT(answer_["costs"], testing::IsEmpty()) << run_.err;
}

TEST_F(SlowJobs, AnEngineThatTheProgramPinnedIsNoBugOfCudnns) {
  use(slowed(R"("engine": 0)"));
  explain(runner({kConv + "layout: nhwc, engine: 0}"}));
  EXPECT_EQ(first_cost()["cause"], "slow-engine");
  EXPECT_THAT(run_.err, AllOf(HasSubstr("cudnn_conv_algo_search to HEURISTIC"), Not(HasSubstr("NVIDIA"))));
}

TEST_F(SlowJobs, TheOtherLayoutIsTried) {
  use(slowed(R"("layout": "nchw")"));
  explain(runner({kConv + "layout: nchw}"}));
  ASSERT_EQ(answer_["costs"].size(), 1U) << run_.err;
  EXPECT_EQ(first_cost()["cause"], "layout");
}

TEST_F(SlowJobs, NondeterministicCallsAreNamedWithThePriceOfTheOthers) {
  use(replace_all(slowed(R"("engine": 1)"), R"({"fixed_us")", R"({"engine_notes": [4], "fixed_us")"));
  explain(runner({kConv + "layout: nhwc, engine: 0}"}));
  EXPECT_THAT(answer_["nondeterminism"].get<std::string>(), HasSubstr("3.00 times as long")) << run_.err;
}

TEST_F(SlowJobs, OneThatNeverEndsIsAnsweredWhenItsTimeIsUp) {
  EXPECT_EQ(blame("forever", {"--stop-after", "0.5"}), "none") << run_.err;
  EXPECT_EQ(run_.status, 0);
  EXPECT_THAT(run_.err, HasSubstr("its time was up"));
}

TEST_F(SlowJobs, OneThatWasStoppedIsToldWhyNoRemedyWasTried) {
  use(R"({"compile_seconds": 0.1})");
  Strings program =
      each_of("{op: attention, batch: 1, heads: 1, q_len: 1, kv_len: #, head_size: 8, pass: inference}", 12);
  program.insert(program.begin(), {"bash", "-c", R"("$@"; kill -INT $PPID; sleep 60)", "job"});
  explain(program, {"--rerun"});
  EXPECT_TRUE(first_cost()["workarounds"].at(0)["verified"].is_null()) << run_.err;
  EXPECT_THAT(answer_["next_steps"].dump(), HasSubstr("ends by itself"));
}

TEST(GpuCosts, OfGpusThatWorkSideBySideAreNotAddedUp) {
  const StandIn stand_in(slowed(R"("layout": "nchw")"));
  // Each call takes 3 s, and would take 1 s with its channels last.
  const auto costs_on_eight_gpus = [&](int64_t calls) {
    Costs costs{{.seconds = 100}};
    for (int gpu = 0; gpu < 8; ++gpu) {
      const CallKind kind{.pci = fmt::format("0000:0{}:00.0", gpu),
                          .op = "conv",
                          .c = parse_cases(kConv + "layout: nchw}", all_ops()).at(0)};
      costs.times.calls.push_back({std::make_shared<CallKind>(kind), "", calls, 3});
      costs.times.gpu_seconds += costs.times.calls.back().total();
    }
    add_costs_on_gpu(costs, {.cudnn = stand_in.folder(), .worker_program = program_path()},
                     [](const std::string&) {});
    return costs.list;
  };
  EXPECT_THAT(costs_on_eight_gpus(1), testing::IsEmpty());
  EXPECT_NEAR(costs_on_eight_gpus(20).at(0).share.value(), 0.4, 0.01);
}

TEST(GpuCosts, AreAtMostTheHostsWaitsAndTheLaunchesThatItIsSpared) {
  const TimeAccount::Call call{nullptr, "", 1'000'000, 100e-6};
  const auto saved = [&](double host_slack, double launch_microseconds) {
    const Way own{{}, 100, 30, 0, 0, true};
    const Way better{{}, 40, launch_microseconds, 0, 1, true};
    return seconds_saved({{&call, own, better}}, {.host_slack = host_slack});
  };
  EXPECT_NEAR(saved(90, 10), 60, 1e-6);
  EXPECT_NEAR(saved(5, 30), 5, 1e-6);
  EXPECT_NEAR(saved(5, 10), 25, 1e-6);
  EXPECT_NEAR(saved(5, 50), 5, 1e-6);
}

TEST(HostCosts, HoldTheFirstPlanOnlyIfTheRemedyNeedsNoPlan) {
  const auto share_of = [](const std::string& op) {
    return costs_on_host({.seconds = 20, .lines = {{"model.py:88", op, {1, 2}, {150, 12}}}})
        .at(0)
        .share.value();
  };
  EXPECT_DOUBLE_EQ(share_of("attention"), 0.7);
  EXPECT_DOUBLE_EQ(share_of("conv"), 0.6);
}

TEST(HostCosts, MemoryCountsOnlyWhilePlansAreBeingBuilt) {
  const auto costs_if = [](double planning_share) {
    TimeAccount times{.seconds = 100, .lines = {{"model.py:88", "attention", {}, {500, 5}}}};
    for (int second = 0; second <= 100; ++second)
      times.moments.push_back(
          {1.0 * second, int64_t{5} * second, planning_share * second, second * (int64_t{20} << 20)});
    return costs_on_host(times);
  };
  EXPECT_THAT(costs_if(0.05), testing::IsEmpty());
  const std::vector<Cost> costs = costs_if(0.8);
  ASSERT_EQ(costs.size(), 1U);
  EXPECT_EQ(costs[0].cause, "plan-cache");
  EXPECT_THAT(costs[0].text, AllOf(HasSubstr("model.py:88"), HasSubstr("4.0 MiB for each")));
}

}  // namespace
}  // namespace dnnrepro::test
