// Which nodes go on the list to drain, and above all which do not.

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "results/compare/host_list.hpp"
#include "results/compare/samples.hpp"
#include "results/compare/views.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

class Drain : public testing::Test {
 protected:
  Drain() {
    for (const char* node : {"n1", "n2", "n3", "n4"}) save(node, node);
  }

  void save(const std::string& file, const std::string& host,
            const std::function<void(Record&)>& change = {}) const {
    Record record = record_of("", {passing("x"), passing("y"), passing("z")}).record;
    record.environment.host = host;
    record.started = "2026-12-30T10:00:00Z";
    if (change) change(record);
    folder.write("job/nodes/" + file + ".json", json_text(record_json(record)));
  }

  Comparison compared(const std::string& nodes = "n[1-4]", const std::string& path = "job/nodes") const {
    return compare_nodes(read_fleet({folder / path}, hosts_in(nodes)));
  }

  TempFolder folder;
};

TEST_F(Drain, AMistakenPathOrListIsRefused) {
  make_folder(folder / "empty");
  folder.write("job/n1.log", "3 passed");
  for (const char* path : {"job/ndoes", "empty", "job", "job/n1.log"})
    EXPECT_THROW(compared("n[1-4]", path), InputError) << path;
  EXPECT_THROW(read_fleet({folder / "job/nodes", folder / "rakc2"}, hosts_in("n[1-8]")), InputError);
  EXPECT_THROW(compared("m[1-4]"), InputError);
  EXPECT_EQ(drain_list(compared("n[1-5]")), "n5");
}

TEST_F(Drain, WhatMostNodesShareDrainsNone) {
  const auto drains_none = [&](const std::string& nodes) {
    const Comparison comparison = compared(nodes);
    return drain_list(comparison).empty() && comparison.exit_status() == kExitFailed;
  };
  EXPECT_TRUE(drains_none("n[1-40]"));
  Result too_few = failing(std::string(kGpuCountId), Verdict::error);
  too_few.cause = "environment";
  for (const char* node : {"n1", "n2", "n3", "n4"})
    save(node, node, [&](Record& record) { record.results.push_back(too_few); });
  EXPECT_TRUE(drains_none("n[1-4]"));
  for (const char* node : {"n1", "n2", "n3"})
    save(node, node, [](Record& record) { record.interrupted = true; });
  save("n4", "n4");
  EXPECT_TRUE(drains_none("n[1-4]"));
}

TEST_F(Drain, AFileIsNoNode) {
  folder.write("job/nodes/settings.json", R"({"partition": "gpu"})");
  for (const char* nodes : {"n[1-4]", ""}) EXPECT_EQ(compared(nodes).exit_status(), kExitFine);
  folder.write("job/nodes/notes.json", "{");
  EXPECT_EQ(compared().exit_status(), kExitFine);
  EXPECT_EQ(drain_list(compared("")), "");
  save("monday", "container");
  save("tuesday", "container", [](Record& record) { record.results[0] = failing("x"); });
  EXPECT_EQ(drain_list(compared("")), "");
  EXPECT_EQ(drain_list(compared("n[1-4],monday,tuesday")), "tuesday");
  folder.write("job/nodes/n2.json", "{}");
  EXPECT_EQ(drain_list(compared()), "n2");
}

TEST_F(Drain, ANodeIsJudgedByItsLatestRunOnEachGpu) {
  const auto run_again = [&](const char* started, int gpu) {
    save("n2-again", "n2", [&](Record& record) {
      record.started = started;
      record.results[0] = failing("x");
      for (Result& result : record.results) result.gpu = gpu;
    });
    EXPECT_EQ(drain_list(compared("")), drain_list(compared()));
    return drain_list(compared());
  };
  EXPECT_EQ(run_again("2026-12-30T11:00:00Z", 0), "n2");
  EXPECT_EQ(run_again("2026-12-30T09:00:00Z", 0), "");
  EXPECT_EQ(run_again("2026-12-30T09:00:00Z", 1), "n2");
}

TEST_F(Drain, ANodeThatRanLessIsUntestedAndStays) {
  const auto first_row = [&] {
    const Comparison comparison = compared();
    EXPECT_EQ(drain_list(comparison), "");
    return node_table(comparison).at(0);
  };
  save("n4", "n4", [](Record& record) { record.results.resize(1); });
  EXPECT_EQ(first_row(), "n4  untested    it lacks 2 of the 3 cases that its peers ran");
  for (const char* node : {"n2", "n3"}) save(node, node, [](Record& record) { record.results.resize(1); });
  EXPECT_EQ(first_row(), "n2  untested    it ran 1 case, and another record has 3");
  for (const char* node : {"n2", "n3"}) save(node, node);
  save("n4", "n4", [](Record& record) { record.environment.gpus.push_back({1, "Model A"}); });
  EXPECT_THAT(first_row(), HasSubstr("it tested 1 of its 2 GPUs"));
}

double normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.fraction()));
  return radius * std::cos(2 * std::numbers::pi * random.fraction());
}

// 24 cases of 10 us to 8 ms. GPUs differ by 2%, and hosts twofold. Each time drifts by 1.5% if a kernel sets
// it and by 10% if launching does, and one in 500 meets a disturbance of up to 50%.
NamedRecord noisy_node(int number, Random& random, bool careful, double gpu_slowdown = 1) {
  const double gpu = gpu_slowdown * std::exp(0.02 * normal(random));
  const double host = std::exp2(random.fraction());
  std::vector<Result> results;
  for (int step = 0; step < 24; ++step) {
    const double kernel_us = gpu * 10 * std::pow(1.34, step) * std::exp(0.015 * normal(random));
    const double launch_us = host * 30 * std::exp(0.1 * normal(random));
    const double disturbance = random.chance(0.002) ? 1 + 0.5 * random.fraction() : 1;
    Result& result = results.emplace_back(
        passing(std::to_string(step), disturbance * (careful ? kernel_us : std::max(kernel_us, launch_us))));
    result.timing->launch_us = launch_us;
    result.timing->careful = result.timing->queued_ahead = careful;
  }
  return record_of(std::to_string(number), results);
}

TEST(NoisyFleet, OfAThousandHealthyNodesNoneIsDrainedAndOfOneMoreThatIsSlowOnlyThat) {
  for (const bool careful : {true, false}) {
    Random random(1);
    std::vector<NamedRecord> records;
    for (int node = 0; node < 1000; ++node) records.push_back(noisy_node(node, random, careful));
    records.push_back(noisy_node(1000, random, careful, 1.25));
    EXPECT_EQ(drain_list(compare_records(records)), "host-1000") << careful;
  }
}

TEST(NoisyFleet, ASlowHostIsNoSlowGpu) {
  const auto node = [](const char* name, double median_us, double launch_us) {
    std::vector<Result> results;
    for (int step = 0; step < 24; ++step) {
      Timing& timing = *results.emplace_back(passing(std::to_string(step), median_us)).timing;
      timing.launch_us = launch_us;
      timing.careful = false;
    }
    return record_of(name, results);
  };
  EXPECT_EQ(drain_list(compare_records({node("a", 20, 18), node("b", 20, 18), node("c", 36, 34)})), "");
  EXPECT_EQ(drain_list(compare_records({node("a", 20, 10), node("b", 20, 10), node("c", 25, 10)})), "host-c");
  const Comparison in_time = compare_records({node("a", 2000, 10), node("b", 2500, 10)});
  EXPECT_EQ(in_time.exit_status(), kExitFailed);
  EXPECT_THAT(comparison_text(in_time), HasSubstr("24 cases together take 25% longer"));
}

// A node for each letter, which is its output's hash.
std::vector<NamedRecord> fleet_with_bits(const std::string& letters) {
  std::vector<NamedRecord> records;
  for (const char letter : letters) {
    records.push_back(record_of(std::to_string(records.size()), {passing("x")}));
    records.back().record.results[0].tensors[0].hash = std::string(1, letter);
  }
  return records;
}

TEST(OutputBits, BlameOnlyAFewAgainstAMajority) {
  EXPECT_EQ(drain_list(compare_records(fleet_with_bits("aab"))), "host-2");
  EXPECT_EQ(drain_list(compare_records(fleet_with_bits("abaaca"))), "host-[1,4]");
  for (const char* letters : {"abc", "aabb", "aaaaaaabcd"}) {
    const Comparison comparison = compare_records(fleet_with_bits(letters));
    EXPECT_EQ(comparison.exit_status(), kExitFine) << letters;
    EXPECT_THAT(comparison_text(comparison), HasSubstr("no clear odd one"));
  }
}

TEST(OutputBits, AreComparedOnlyWhereTheyShouldBeEqual) {
  const std::vector<void (*)(Record&)> differences{
      [](Record& record) { record.environment.gpus[0].name = "Model B"; },
      [](Record& record) { record.environment.variables["NVIDIA_TF32_OVERRIDE"] = "0"; },
      [](Record& record) { record.environment.libraries = {"/lib/libcublasLt.so.12.9"}; },
      [](Record& record) { record.results[0].engine = "engine 2"; }};
  for (const auto differ : differences) {
    std::vector<NamedRecord> records = fleet_with_bits("aab");
    for (NamedRecord& source : records) source.record.environment.libraries = {"/lib/libcublasLt.so.12.8"};
    differ(records[2].record);
    EXPECT_EQ(compare_records(records).exit_status(), kExitFine);
  }
}

TEST(OutputBits, OfOneGpuDifferInTheLastPlaceThoughItPasses) {
  const OnStandIn run(
      R"({"gpus": 3, "faults": [{"when": {"gpu": 1}, "do": "jitter"}]})",
      {"run", "{id: sum, op: reduce, shape: [8, 64], axes: [1]}", "--gpu", "all", "--no-timing"});
  ASSERT_EQ(run.status, 0) << run.out;
  EXPECT_THAT(node_table(compare_records({{"node", parse_record(run.json.dump())}})).at(0),
              HasSubstr("failing     GPU 1: sum (other bits in y than on 2 GPUs that agree)"));
}

}  // namespace
}  // namespace dnnrepro::test
