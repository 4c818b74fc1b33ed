// One verdict for each node.

#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "results/compare/compare.hpp"
#include "results/compare/host_list.hpp"
#include "results/compare/samples.hpp"
#include "results/compare/views.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// "host-a slow drain", for each node that is not fine.
Strings troubled_nodes(const Comparison& comparison) {
  Strings nodes;
  for (const NodeVerdict& node : comparison.nodes) {
    if (node.state != NodeState::fine)
      nodes.push_back(
          fmt::format("{} {}{}", node.source->node, name_of(node.state), node.drain() ? " drain" : ""));
  }
  return nodes;
}

PackedRecords packed_fleet(const std::vector<NamedRecord>& records) {
  RecordPacker packer;
  PackedRecords packed;
  for (const NamedRecord& source : records) packed.push_back(packer.pack(source.name, source.record));
  name_nodes(packed);
  return packed;
}

std::vector<NamedRecord> fleet_with(const Result& result) {
  return {record_of("a", {result}), record_of("b", {result}), record_of("c", {result})};
}

Json node_record(const std::string& settings, const char* timeout = "120") {
  return OnStandIn(
             R"({"fixed_us": 2000, )" + settings + "}",
             {"run", "{id: sum, op: reduce, shape: [8, 4], axes: [1]}", "--gpu", "all", "--timeout", timeout})
      .json;
}

TEST(FleetCommand, NamesEachOfSevenBadNodesAmongSixtyFour) {
  const auto with_fault = [](const char* rule) {
    return fmt::format(R"("gpus": 8, "faults": [{{{}}}])", rule);
  };
  const Json healthy = node_record(R"("gpus": 8)");
  const std::map<int, Json> planted{
      {5, node_record(with_fault(R"("when": {"gpu": 3}, "do": "corrupt")"))},
      {12, node_record(with_fault(R"("when": {"gpu": 6}, "do": "slow", "percent": 60)"))},
      {20, node_record(R"("init_error": 999)")},
      {21, node_record(with_fault(R"("when": {"gpu": 0}, "do": "hang")"), "1")},
      {33, node_record(R"("gpus": 7)")},
      {47, node_record(R"("gpus": 8, "total_mib": 8192)")},
      {60, node_record(R"("gpus": 8, "version": "9.14.0")")}};
  const TempFolder folder;
  for (int node = 1; node <= 64; ++node) {
    Json record = planted.contains(node) ? planted.at(node) : healthy;
    record["environment"]["host"] = fmt::format("n{:02}", node);
    folder.write(fmt::format("nodes/n{:02}.json", node), json_text(record));
  }
  const Finished compared = run_dnnrepro({"compare", folder / "nodes", "--drain", "--json",
                                          folder / "nodes/all.json", "--junit", folder / "all.xml"});
  EXPECT_EQ(compared.status, 1);
  EXPECT_EQ(compared.out, "n[05,12,20-21,33,47,60]\n");
  const Strings lines = split(compared.err, '\n');
  ASSERT_GT(lines.size(), 65U) << compared.err;
  using testing::StartsWith;
  EXPECT_THAT(
      Strings(lines.begin() + 1, lines.begin() + 9),
      ElementsAre(StartsWith("n20  dead        no case ran: cuInit"), StartsWith("n21  hung        GPU"),
                  StartsWith("n05  failing     GPU 3: sum (wrong"),
                  StartsWith("n12  slow        GPU 6: sum ("),
                  "n33  odd         it has 7 GPUs, and its peers have 8",
                  "n47  odd         each GPU: 8.0 GiB of memory, and its peers have 16.0 GiB",
                  "n60  odd         it has cuDNN 9.14.0, and its peers have 9.19.0",
                  "n01  fine        1 case on 8 GPUs"));
  EXPECT_EQ(std::ranges::count_if(lines, [](const std::string& line) { return has_text(line, "n20"); }), 1);
  EXPECT_THAT(compared.err, HasSubstr("64 nodes: 1 dead, 1 hung, 1 failing, 1 slow, 3 odd, 57 fine"));
  EXPECT_EQ(Json::parse(folder.read("nodes/all.json"))["nodes"][0]["state"], "dead");
  const Finished junit =
      run_process({"python3", "-c",
                   "import sys, xml.etree.ElementTree as tree\n"
                   "cases = list(tree.parse(sys.argv[1]).iter('testcase'))\n"
                   "print(len(cases), *sorted(c.get('name') for c in cases if c[0].tag != 'system-out'))",
                   folder / "all.xml"});
  EXPECT_EQ(junit.out, "64 n05 n12 n20 n21 n33 n47 n60\n") << junit.err;

  folder.write("nodes/n02.json", "{\"format\": 1, \"resu");
  const Finished expected = run_dnnrepro({"compare", folder / "nodes", "--nodes", "n[01-65]", "--drain"});
  EXPECT_EQ(expected.out, "n[02,05,12,20-21,33,47,60,65]\n");
  EXPECT_THAT(expected.err, HasSubstr("65 nodes: 3 dead"));
  EXPECT_EQ(run_dnnrepro({"compare", folder / "nodes", "--nodes", "n[01-"}).status, 2);
}

TEST(Nodes, WhoseRecordIsFarOlderThanItsPeersAreNotFine) {
  std::vector<NamedRecord> records = fleet_with(known(failing("x")));
  records[0].record.started = "2026-11-30T23:00:00Z";
  records[1].record.started = "2026-12-29T01:00:00Z";
  records[2].record.started = "2026-12-31T01:00:00Z";
  EXPECT_THAT(troubled_nodes(compare_records(records)), ElementsAre("host-a untested drain"));
}

TEST(Nodes, AreNotDrainedForWhatTheWholeFleetHas) {
  std::vector<NamedRecord> records = fleet_with(failing("x"));
  records[1].record.results.push_back(failing("y", Verdict::hang));
  const Comparison comparison = compare_records(records);
  EXPECT_THAT(troubled_nodes(comparison),
              ElementsAre("host-b hung drain", "host-a failing", "host-c failing"));
  EXPECT_EQ(compare_records(fleet_with(failing("x"))).exit_status(), kExitFailed);
  EXPECT_EQ(compare_records(fleet_with(known(failing("x")))).exit_status(), kExitFine);
}

TEST(Nodes, ThatFailAreToBlameEvenAsTheMajority) {
  std::vector<NamedRecord> records = fleet_with(failing("x"));
  records[2].record.results = {passing("x")};
  EXPECT_THAT(troubled_nodes(compare_records(records)),
              ElementsAre("host-a failing drain", "host-b failing drain"));
}

TEST(Nodes, AreMeasuredAgainstTheirOwnModel) {
  std::vector<NamedRecord> records = fleet_with(passing("x"));
  records[0].record.environment.gpus = {{0, "Model A", "", 90, 1000}, {1, "Model A", "", 90, 1000}};
  records[1].record.environment.gpus = {{0, "Model A", "", 90, 995}, {1, "Model A", "", 90, 1000}};
  records[2].record.environment.gpus = {{0, "Model B", "", 90, 500}};
  EXPECT_THAT(troubled_nodes(compare_records(records)), ElementsAre());
  records[1].record.environment.gpus[1].total_bytes = 900;
  records[2].record.environment.driver = "535.1";
  EXPECT_THAT(node_table(compare_records(records)),
              ElementsAre(HasSubstr("odd         GPU 1: 900"),
                          HasSubstr("it has driver 535.1, and its peers have 580.65.06"),
                          HasSubstr("fine        1 case on 1 of 2 GPUs")));
}

TEST(Nodes, PairWithThemselvesAcrossAnUpgrade) {
  const auto node = [](const char* name, double x_us, double y_us) {
    return record_of(name, {passing("x", x_us), passing("y", y_us)});
  };
  const std::vector before{node("a", 1000, 1000), node("b", 2000, 1000), node("c", 1000, 1000),
                           node("d", 1000, 1000)};
  const auto troubled_after = [&](const std::vector<NamedRecord>& after) {
    return troubled_nodes(compare_fleets(packed_fleet(before), packed_fleet(after)));
  };
  EXPECT_THAT(troubled_after(before), ElementsAre());
  EXPECT_THAT(troubled_after({node("e", 5000, 1000), node("c", 1200, 1000), before[1], before[0]}),
              ElementsAre("host-d dead drain", "host-c slow drain"));
  std::vector<NamedRecord> upgraded = before;
  for (NamedRecord& source : upgraded) source.record.results[1].timing->median_us = 1200;
  for (NamedRecord& source : upgraded)
    source.record.environment.cudnn = source.name == "b" ? "9.19.0" : "9.20.0";
  EXPECT_THAT(troubled_after(upgraded),
              ElementsAre("host-b odd drain", "host-a slow", "host-c slow", "host-d slow"));
}

TEST(Nodes, KeepTheirOwnMeasurementsWhenPacked) {
  Result other = passing("x", 70);
  other.tensors[0].error = 3e-7;
  const PackedRecords packed = packed_fleet(
      {record_of("a", {passing("x", 50)}), record_of("b", {other}), record_of("c", {failing("x")})});
  EXPECT_EQ(packed[0].results[0].common, packed[1].results[0].common);
  EXPECT_EQ(result_json(packed[2].results[0].unpacked()), result_json(failing("x")));
  other.timing->samples_us.assign(other.timing->samples_us.size(), 0);
  EXPECT_EQ(result_json(packed[1].results[0].unpacked()), result_json(other));
}

TEST(HostList, FoldsRangesAndReadsThemBack) {
  const Strings names{"gpu007", "gpu008", "gpu010", "login", "n8", "n9", "n10", "r1n1"};
  EXPECT_EQ(host_list_of({names.rbegin(), names.rend()}), "gpu[007-008,010],login,n[8-10],r1n1");
  EXPECT_EQ(hosts_in(host_list_of(names)), names);
  EXPECT_THAT(hosts_in("r[1-2]n[01,03].ib"), ElementsAre("r1n01.ib", "r1n03.ib", "r2n01.ib", "r2n03.ib"));
  for (const char* list :
       {"n[", "n[]", "n[3-1]", "n[a]", "n[1-]", "a,,b", "a b", "n[0-999999999]", "n[0-999]m[0-999]"})
    EXPECT_THROW(hosts_in(list), InputError) << list;
}

TEST(HostList, HoldsNothingThatAShellWouldActOn) {
  EXPECT_EQ(host_list_of({"$(reboot)", "a b", "-rf", "a,b", "", "n1"}), "n1");
}

TEST(RecordFile, IsReadAsItWasWritten) {
  Record record = record_of("a", {passing("x", 5), failing("y", Verdict::error)}).record;
  record.environment.variables["A"] = "b";
  record.results[0].case_json = R"({"op":"graph","z":[{"a":"\"é\n"},[],null,-1.5,true],"a":{}})";
  record.results[0].tensors[0].error = INFINITY;
  record.results[0].tensors[0].engine = 3;
  record.results[1].variants = {failing("v")};
  const std::string text = json_text(record_json(record));
  const Record read = parse_record(text);
  EXPECT_EQ(read.results[0].case_json, record.results[0].case_json);
  EXPECT_EQ(json_text(record_json(read)), text);
}

TEST(RecordFile, SaysWhereItIsDamaged) {
  const auto complaint = [](const std::string& text) -> std::string {
    try {
      return name_of(parse_record(text).results.at(0).observed);
    } catch (const InputError& error) {
      return error.what();
    }
  };
  const auto with_result = [&](const char* members) {
    return complaint(fmt::format(R"({{"format": 1, "results": [{{{}}}]}})", members));
  };
  EXPECT_EQ(with_result(R"("id": "x", "verdict": "wrong", "timing": null, "new": {"a": [1]})"), "wrong");
  EXPECT_EQ(with_result(R"("id": "x", "verdict": "pass", "timing": {"median_us": []})"),
            "results: timing: median_us: needs a number");
  EXPECT_THAT(with_result(R"("id": "x", "verdict": "good")"), HasSubstr("is not a verdict"));
  EXPECT_THAT(with_result(R"("id": "x")"), HasSubstr("needs an id and a verdict"));
  EXPECT_THAT(with_result(R"("verdict": "pass")"), HasSubstr("needs an id and a verdict"));
  EXPECT_THAT(complaint(R"({"results": [1], "format": 2})"), HasSubstr("needs a newer one"));
  EXPECT_THAT(complaint("[]"), HasSubstr("has no `format`"));
  EXPECT_THAT(complaint(std::string(100, '[')), HasSubstr("nested"));
}

}  // namespace
}  // namespace dnnrepro::test
