// compare, bisect and the Slurm script, as a user runs them, on the stand-in.

#include <gmock/gmock.h>

#include <list>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kSum = "{id: sum, op: reduce, shape: [64, 48], axes: [1]}";
const std::string kWrongSum = R"({"when": {"op": "reduce"}, "do": "corrupt", "tensor": "y"})";
const std::string kSlowSum = R"({"when": {"op": "reduce"}, "do": "slow", "percent": 10})";

std::string settings_for(const std::string& version, const std::string& fault = "", int gpus = 1) {
  return fmt::format(R"({{"version": "{}", "fixed_us": 2000, "gpus": {}, "faults": [{}]}})", version, gpus,
                     fault);
}

std::string saved_record(const TempFolder& folder, const std::string& name, const std::string& settings,
                         Strings command = {"bench"}) {
  const StandIn stand_in(settings);
  command.insert(command.end(), {kSum, "--cudnn", stand_in.folder(), "--json", folder / name});
  run_dnnrepro(command);
  return folder / name;
}

TEST(CompareCommand, PassesTheSameCudnnAndCatchesAPlantedTenth) {
  const TempFolder folder;
  const std::string first = saved_record(folder, "first.json", settings_for("9.14.0"));
  const Finished same =
      run_dnnrepro({"compare", first,
                    saved_record(folder, "again.json", settings_for("9.14.0"), {"bench", "--seed", "7"})});
  EXPECT_EQ(same.status, 0) << same.err;
  EXPECT_THAT(same.out, HasSubstr("1 case compared: no change"));

  const std::string slow = saved_record(folder, "slow.json", settings_for("9.19.0", kSlowSum));
  const Finished slower =
      run_dnnrepro({"compare", first, slow, "--json", "-", "--html", folder / "page.html"});
  EXPECT_EQ(slower.status, 1) << slower.err;
  const Json change = json_of(slower).at("changes").at(0);
  EXPECT_THAT((Strings{change["id"], change["record"], change["kind"]}), ElementsAre("sum", slow, "slower"));
  EXPECT_THAT(slower.err, HasSubstr("9.14.0 -> 9.19.0"));
  EXPECT_THAT(folder.read("page.html"), HasSubstr("STAND-IN"));
  EXPECT_EQ(run_dnnrepro({"compare", slow, first}).status, 0);
}

TEST(CompareCommand, FindsTheOddGpuOfANode) {
  const TempFolder folder;
  const std::string settings =
      settings_for("9.19.0", R"({"when": {"gpu": 2}, "do": "corrupt", "tensor": "y"})", 4);
  const Finished compared = run_dnnrepro(
      {"compare", saved_record(folder, "node.json", settings, {"run", "--gpu", "all"}), "--json", "-"});
  EXPECT_EQ(compared.status, 1) << compared.err;
  const Json odd = json_of(compared).at("odd_machines");
  ASSERT_EQ(odd.size(), 1);
  EXPECT_EQ(odd[0]["gpu"], 2);
}

TEST(CompareCommand, RefusesBadInputAndKeepsTheRecords) {
  const TempFolder folder;
  const std::string good = saved_record(folder, "good.json", "{}", {"run"});
  const std::string text = folder.read("good.json");
  for (const Strings& arguments :
       {Strings{"compare", good}, Strings{"compare", good, folder / "absent.json"},
        Strings{"compare", good, folder.write("cut.json", text.substr(0, text.size() / 2))},
        Strings{"compare", good, good, "--json", good}, Strings{"compare", good, good, "--html", good}}) {
    EXPECT_EQ(run_dnnrepro(arguments).status, 2) << join(arguments, " ");
  }
  EXPECT_EQ(folder.read("good.json"), text);
}

// Versions out of order: from 9.11 on they have the fault, and `unloadable` fails in cudnnCreate.
Finished bisect_stand_ins(const std::string& fault, int unloadable, Strings arguments = {}) {
  std::list<StandIn> stand_ins;
  arguments.insert(arguments.begin(), {"bisect", kSum, "--json", "-"});
  for (const int minor : {14, 2, 10, 19, 8, 11, 12}) {
    Json settings = Json::parse(settings_for(fmt::format("9.{}.0", minor), minor >= 11 ? fault : ""));
    if (minor == unloadable) settings["create_status"] = "SUBLIBRARY_LOADING_FAILED";
    arguments.insert(arguments.end(), {"--cudnn", stand_ins.emplace_back(settings.dump()).folder()});
  }
  return run_dnnrepro(arguments);
}

Strings outcome_in(const Finished& finished) {
  const Json json = json_of(finished);
  return {json.at("change"), json.at("before"), json.at("after")};
}

TEST(BisectCommand, StepsRoundAVersionThatDoesNotLoad) {
  const Finished found = bisect_stand_ins(kWrongSum, 11);
  EXPECT_EQ(found.status, 0) << found.err;
  EXPECT_THAT(outcome_in(found), ElementsAre("broken", "9.10.0", "9.12.0")) << found.err;
  EXPECT_THAT(found.err, testing::AllOf(HasSubstr("broke between cuDNN 9.10.0 and 9.12.0"),
                                        HasSubstr("STAND-IN"), HasSubstr("not testable: 9.11.0")));
}

TEST(BisectCommand, FindsASlowdown) {
  EXPECT_THAT(outcome_in(bisect_stand_ins(kSlowSum, 19, {"--slower", "8"})),
              ElementsAre("slower", "9.10.0", "9.11.0"));
  EXPECT_EQ(bisect_stand_ins(kSlowSum, 0).status, 1);
}

TEST(BisectCommand, GoesOnWithoutADamagedLibrary) {
  const StandIn wrong(settings_for("9.14.0", kWrongSum));
  const StandIn right(settings_for("9.19.0"));
  const StandIn damaged;
  fs::remove(fs::path(damaged.folder()) / "libcudnn.so.9");
  write_file(fs::path(damaged.folder()) / "libcudnn.so.9", "cut short");
  const Finished found = run_dnnrepro({"bisect", kSum, "--cudnn", right.folder(), "--cudnn", damaged.folder(),
                                       "--cudnn", wrong.folder(), "--json", "-"});
  EXPECT_THAT(outcome_in(found), ElementsAre("fixed", "9.14.0", "9.19.0")) << found.err;
  EXPECT_THAT(found.err, HasSubstr(damaged.folder() + " did not load"));
}

TEST(BisectCommand, SearchesSavedRecords) {
  const TempFolder folder;
  Strings arguments{"bisect", "sum", "--json", "-"};
  for (const auto& [driver, fault] : Variables{{"535.104.05", ""}, {"580.65.06", kWrongSum}}) {
    saved_record(folder, "record", settings_for("9.19.0", fault), {"run"});
    Json record = Json::parse(folder.read("record"));
    record["environment"]["driver"] = driver;
    arguments.push_back(folder.write(driver + ".json", record.dump()));
  }
  const Finished found = run_dnnrepro(arguments);
  EXPECT_THAT(outcome_in(found), ElementsAre("broken", "535.104.05", "580.65.06"));
  EXPECT_EQ(json_of(found).at("next"), "560.x");
}

TEST(BisectCommand, RefusesBadUsage) {
  const StandIn one;
  const TempFolder empty;
  for (Strings arguments : {Strings{}, Strings{"--cudnn", one.folder()},
                            Strings{"--cudnn", one.folder(), "--cudnn", empty.path()},
                            Strings{"--cudnn", one.folder(), "--cudnn", one.folder(), "--slower", "-5"},
                            Strings{"--versions", "9.20..9.10"}}) {
    arguments.insert(arguments.begin(), {"bisect", kSum});
    EXPECT_EQ(run_dnnrepro(arguments).status, 2) << join(arguments, " ");
  }
}

// pip sees only an index in a folder.
class BisectWheels : public testing::Test {
 protected:
  void SetUp() override {
    if (run_process({"python3", "-m", "pip", "--version"}).status != 0) GTEST_SKIP() << "python3 has no pip";
    const Finished made = run_process({"python3", source_folder() / "tests/results/compare/make_index.py",
                                       build_folder() / "stand-in", folder_ / "index"});
    ASSERT_EQ(made.status, 0) << made.err;
    folder_.write(
        "root/proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.65.06  Sun Jul 27 07:14:19 UTC 2025\n");
  }

  Finished bisect_range(const std::string& range, const std::string& cuda = "") const {
    Strings arguments{"bisect", kSum, "--versions", range, "--json", "-"};
    if (!cuda.empty()) arguments.insert(arguments.end(), {"--cuda", cuda});
    return with_index(arguments);
  }

  Finished with_index(const Strings& arguments) const {
    return run_dnnrepro(arguments, {{"PIP_CONFIG_FILE", "/dev/null"},
                                    {"PIP_INDEX_URL", "file://" + folder_ / "index"},
                                    {"PIP_EXTRA_INDEX_URL", ""},
                                    {"PIP_FIND_LINKS", ""},
                                    {"PIP_NO_INDEX", "0"},
                                    {"XDG_CACHE_HOME", folder_ / "a cache"},
                                    {"DNNREPRO_SYSROOT", folder_ / "root"}});
  }

  fs::path package_cache() const { return folder_ / "a cache/dnnrepro/wheels/nvidia-cudnn-cu12"; }

  Strings cached_releases() const {
    Strings releases;
    for (const fs::path& entry : list_folder(package_cache())) {
      if (entry.filename().string().starts_with("9.")) releases.push_back(entry.filename());
    }
    return releases;
  }

  TempFolder folder_;
};

TEST_F(BisectWheels, FetchesOnlyWhatTheSearchNeedsAndThenWorksOffline) {
  const Finished online = bisect_range("9.10..9.16");
  EXPECT_THAT(outcome_in(online), ElementsAre("broken", "9.10.2", "9.11.0")) << online.err;
  EXPECT_THAT(cached_releases(), ElementsAre("9.10.0.5", "9.10.2.21", "9.11.0.1", "9.12.0.1", "9.16.0.1"));
  EXPECT_EQ(try_read_file(package_cache() / "9.11.0.1/nvidia/cublas/lib/marker"), "cuBLAS");

  fs::remove_all(folder_ / "index");
  const Finished offline = bisect_range("9.10..9.16");
  EXPECT_EQ(outcome_in(offline), outcome_in(online));
  EXPECT_THAT(offline.err, testing::Not(HasSubstr("Fetching")));
  EXPECT_EQ(bisect_range("8..8").status, 2);
}

TEST_F(BisectWheels, NeverRunsAWheelThatFailsAHashCheck) {
  // Twice, since a bad download that stayed in the cache might pass for a good one.
  for (int round = 0; round < 2; ++round) {
    const Finished finished = bisect_range("9.16..9.18", "12");
    EXPECT_EQ(finished.status, 3) << finished.err;
    EXPECT_THAT(finished.err, testing::AllOf(HasSubstr("DO NOT MATCH THE HASHES"),
                                             HasSubstr("does not match its hash in the wheel")));
    EXPECT_THAT(cached_releases(), ElementsAre("9.16.0.1"));
  }
}

TEST_F(BisectWheels, RunComparesReleasesByTheirVersions) {
  const Strings command{"run", kSum, "--cudnn", "9.10", "--cudnn", "9.11.0", "--json", "-"};
  const Finished online = with_index(command);
  EXPECT_EQ(online.status, 1) << online.err;
  EXPECT_THAT(online.err, HasSubstr("cuDNN 9.10.2 -> cuDNN 9.11.0"));
  EXPECT_EQ(json_of(online)["comparisons"][0]["changes"][0]["kind"], "broken");
  fs::remove_all(folder_ / "index");
  EXPECT_THAT(with_index(command).err,
              testing::AllOf(HasSubstr("1 broken"), testing::Not(HasSubstr("Fetching"))));
}

TEST(SeveralCudnns, BenchWeighsCasesAndFailsOnlyForTheLaterOnes) {
  const std::string weighed = replace_all(kSum, "}", ", weight: 500}");
  const StandIn old(settings_for("9.14.0"));
  const StandIn slow(settings_for("9.19.0", kSlowSum));
  const StandIn wrong(settings_for("9.12.0", kWrongSum));
  const Finished slower = run_dnnrepro({"bench", weighed, "--cudnn", old.folder(), "--cudnn", slow.folder()});
  EXPECT_EQ(slower.status, 1);
  EXPECT_THAT(slower.out, HasSubstr("1.00 s -> 1.10 s (+10%"));
  EXPECT_EQ(run_dnnrepro({"run", kSum, "--cudnn", wrong.folder(), "--cudnn", old.folder()}).status, 0);
  EXPECT_EQ(run_dnnrepro({"run", kSum, "--cudnn", wrong.folder(), "--cudnn", wrong.folder()}).status, 1);
  EXPECT_EQ(run_dnnrepro({"shrink", kSum, "--cudnn", wrong.folder(), "--cudnn", old.folder()}).status, 2);
}

// A scheduler of a few lines, which runs each node's task here, with that node's stand-in.
Finished run_slurm_job(const TempFolder& folder, const std::map<std::string, std::string>& settings_by_node,
                       Variables variables = {}) {
  std::list<StandIn> stand_ins;
  Strings nodes;
  for (const auto& [node, settings] : settings_by_node) {
    nodes.push_back(node);
    if (!settings.empty())
      fs::create_directory_symlink(stand_ins.emplace_back(settings).folder(), folder / node);
  }
  const std::string srun = R"(while [[ $1 == --* ]]; do shift; done
for node in ${SLURM_JOB_NODELIST//,/ }; do
  if [[ -d $NODES/$node ]]; then SLURMD_NODENAME=$node "$@" --cudnn "$NODES/$node"; fi
done)";
  fs::permissions(folder.write("bin/srun", "#!/usr/bin/env bash\n" + srun), fs::perms::owner_all);
  variables.insert({{"PATH", folder / "bin" + ":" + environment_variable("PATH")},
                    {"NODES", folder.path()},
                    {"SLURM_JOB_NODELIST", join(nodes, ",")},
                    {"DNNREPRO", program_path()},
                    {"DNNREPRO_OUT", folder / "the results"}});
  return run_process({"bash", source_folder() / "contrib/slurm/fleet.sbatch", "bench", kSum}, variables, 500);
}

TEST(SlurmScript, PassesAHealthyFleetAndNamesASlowNode) {
  const std::string healthy = settings_for("9.19.0");
  const Finished alike = run_slurm_job(TempFolder(), {{"n1", healthy}, {"n2", healthy}});
  EXPECT_EQ(alike.status, 0) << alike.out << alike.err;
  EXPECT_EQ(run_slurm_job(TempFolder(), {{"n1", healthy}}).status, 0);

  const TempFolder folder;
  const Finished odd =
      run_slurm_job(folder, {{"n1", healthy}, {"n2", settings_for("9.19.0", kSlowSum)}, {"n3", healthy}});
  EXPECT_EQ(odd.status, 1) << odd.err;
  EXPECT_THAT(odd.out, HasSubstr("Odd one out: " + folder / "the results/nodes/n2.json"));
  EXPECT_THAT(folder.read("the results/compare.html"), HasSubstr("1 slower"));
  EXPECT_THAT(folder.read("the results/compare.xml"), HasSubstr(R"(tests="3" failures="1")"));
  EXPECT_EQ(folder.read("the results/drain.txt"), "n2\n");
}

TEST(SlurmScript, ComparesEachNodeWithAnEarlierJob) {
  const TempFolder earlier;
  ASSERT_EQ(run_slurm_job(earlier, {{"n1", settings_for("9.14.0")}}).status, 0);
  const Finished later = run_slurm_job(TempFolder(), {{"n1", settings_for("9.19.0", kSlowSum)}},
                                       {{"DNNREPRO_BEFORE", earlier / "the results"}});
  EXPECT_EQ(later.status, 1);
  EXPECT_THAT(later.out, testing::AllOf(HasSubstr("n1  slow"), HasSubstr("9.14.0 in ")));
}

TEST(SlurmScript, OutlastsANodeThatHangs) {
  const Finished job =
      run_slurm_job(TempFolder(), {{"n1", settings_for("9.19.0", R"({"when": {}, "do": "hang"})")}},
                    {{"DNNREPRO_NODE_SECONDS", "1"}});
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.out, HasSubstr("To drain: n1\n"));
}

TEST(SlurmScript, FailsForASilentNodeOrAFleetThatIsWrongAlike) {
  const Finished silent = run_slurm_job(TempFolder(), {{"n1", settings_for("9.19.0")}, {"n2", ""}});
  EXPECT_EQ(silent.status, 1);
  EXPECT_THAT(silent.out, HasSubstr("n2  dead        it left no record"));
  const std::string wrong = settings_for("9.19.0", kWrongSum);
  EXPECT_EQ(run_slurm_job(TempFolder(), {{"n1", wrong}, {"n2", wrong}}).status, 1);
}

}  // namespace
}  // namespace dnnrepro::test
