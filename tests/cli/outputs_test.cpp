// No output costs an input, a file of the user's, or the work that was done.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Outputs : public testing::Test {
 protected:
  Outputs() {
    folder_.write("sum.yaml", "{op: reduce, shape: [2], axes: [0]}");
    folder_.write("post.txt", "RTX 2080 ti, cuda-9.0, cudnn 7");
  }

  // Runs a line of bash in the folder. On the default cuDNN every result is wrong, and $GOOD is a sound one.
  Finished shell(const std::string& line, Variables variables = {}) const {
    variables.insert({{"PATH", build_folder().string() + ":" + environment_variable("PATH")},
                      {"DNNREPRO_CUDNN", wrong_.folder()},
                      {"GOOD", build_folder() / "stand-in"},
                      {"CXX", "false"},  // so that a report does not build and run its programs
                      {"PYTHON", "false"},
                      {"LOG", source_folder() / "tests/fuzz/seeds/api_log/reduce.txt"}});
    return run_process({"bash", "-c", "cd \"$0\" || exit\n" + line, folder_.path()}, variables, 300);
  }

  const StandIn wrong_{fault("corrupt")};
  const TempFolder folder_;
};

// Each ends in a flag that names a file.
const Strings kFileOutputs{"run sum.yaml --json",
                           "run sum.yaml --junit",
                           "bench sum.yaml --html",
                           "list sum.yaml --json",
                           "shrink sum.yaml --json",
                           "shrink sum.yaml --out",
                           "hunt --op softmax --cases 1 --no-corpus --cudnn $GOOD --json",
                           "report sum.yaml --out report --json",
                           "explain sum.yaml --cudnn $GOOD --json",
                           "doctor --from post.txt --json",
                           "import $LOG --json",
                           "compare a.json a.json --json",
                           "compare a.json a.json --junit",
                           "compare a.json a.json --html",
                           "bisect sum.yaml --cudnn $GOOD --cudnn $DNNREPRO_CUDNN --json"};

TEST_F(Outputs, ReplaceTheirOwnFilesAndKeepTheirMode) {
  shell("dnnrepro run sum.yaml --json a.json");
  for (const std::string& command : kFileOutputs) {
    const Finished twice = shell(fmt::format(
        ": > out; chmod 640 out; umask 077; dnnrepro {0} out; test -s out || exit 2; dnnrepro {0} out",
        command));
    EXPECT_LT(twice.status, 2) << command << "\n" << twice.err;
    EXPECT_EQ(fs::status(folder_ / "out").permissions(), static_cast<fs::perms>(0640)) << command;
  }
}

TEST_F(Outputs, AreRefusedBeforeAnyWork) {
  shell("dnnrepro run sum.yaml --json a.json");
  const std::string mine = "{\"cases\": \"mine\"}\n";
  folder_.write("mine", mine);
  Strings commands{"capture --keep-log mine -- touch ran",
                   "capture --out mine/sub -- touch ran",
                   "explain --out mine/sub -- touch ran",
                   "hunt --out mine/sub",
                   "report sum.yaml --out mine/sub",
                   "reference sum.yaml --out mine/sub",
                   "run sum.yaml --json absent/x",
                   "compare a.json a.json --json o --html ./o",
                   "compare a.json a.json --json - --junit /dev/stdout",
                   "shrink sum.yaml --json o --out o"};
  for (const std::string& command : kFileOutputs) commands.push_back(command + " mine");
  for (const std::string& command : commands) {
    const Finished refused = shell("dnnrepro " + command);
    EXPECT_EQ(refused.status, 2) << command;
    EXPECT_EQ(refused.out, "") << command;
  }
  EXPECT_EQ(shell("dnnrepro run sum.yaml --git-bisect --json mine").status, 125);
  EXPECT_EQ(folder_.read("mine"), mine);
  EXPECT_EQ(shell("ls -A").out, "a.json\nmine\npost.txt\nsum.yaml\n");
}

TEST_F(Outputs, LeaveACaseThatTheUserWroteOrAddedTo) {
  folder_.write("plain.yaml", "title: fails on Tuesdays\nop: reduce\nshape: [2]\naxes: [0]\n");
  folder_.write("quoted.yaml", "title: \"fails: why?\"\nop: reduce\nshape: [2]\naxes: [0]\n");
  ASSERT_EQ(shell("dnnrepro shrink sum.yaml --out added.yaml && echo 'note: mine' >> added.yaml").status, 0);
  for (const std::string name : {"plain.yaml", "quoted.yaml", "added.yaml"}) {
    const std::string before = folder_.read(name);
    EXPECT_EQ(shell("dnnrepro shrink sum.yaml --out " + name).status, 2) << name;
    EXPECT_EQ(folder_.read(name), before);
  }
}

TEST_F(Outputs, NeverReplaceAnInput) {
  shell(
      "dnnrepro run sum.yaml --json n1.json; for n in 2 3 4; do cp n1.json n$n.json; done; ln -s sum.yaml "
      "link\n"
      "mkdir small; dnnrepro shrink sum.yaml --out small/s.yaml; dnnrepro report sum.yaml --out report; cp "
      "$LOG kept.log");
  const std::string sums = "find . -type f | sort | xargs cksum";
  const std::string before = shell(sums).out;
  for (const char* command :
       {"compare --json n*.json", "compare --html n*.json", "bisect --json n1.json sum.yaml n2.json n3.json",
        "run --json *.yaml", "run sum.yaml --json link", "shrink small/s.yaml --out small/s.yaml",
        "shrink small --out small/s.yaml", "explain --out report -- python3 report/repro.cpp",
        "capture --keep-log kept.log -- ./no-such-program"})
    EXPECT_EQ(shell(std::string("dnnrepro ") + command).status, 2) << command;
  EXPECT_EQ(shell(sums).out, before);
  EXPECT_EQ(shell("dnnrepro list ctc --json ctc && dnnrepro list ctc --json ctc").status, 0);
  EXPECT_EQ(shell("dnnrepro capture --keep-log kept.log -- true; cat kept.log").out, "");
}

TEST_F(Outputs, LeaveTheUsersFilesInAFolder) {
  folder_.write("data.yaml", "{op: reduce, shape: [2], axes: [0], data: {x: {file: tensors/x.npy}}}");
  const Finished reruns = shell(
      "set -e; for seed in 1 2; do dnnrepro reference sum.yaml --seed $seed --out tensors\n"
      "dnnrepro report data.yaml --out report; dnnrepro report sum.yaml data.yaml --out both; dnnrepro "
      "import $LOG --out cases; done");
  EXPECT_EQ(reruns.status, 0) << reruns.err;
  const std::string imported = list_folder(folder_ / "cases").at(0).filename();
  for (const auto& [file, command] :
       std::vector<std::pair<std::string, std::string>>{{"repro.py", "report sum.yaml"},
                                                        {"short.cpp", "report sum.yaml"},
                                                        {"case.yaml", "report sum.yaml"},
                                                        {"report.md", "explain sum.yaml"},
                                                        {"x.npy", "report data.yaml"},
                                                        {"y.npy", "reference sum.yaml"},
                                                        {"data/repro.cpp", "report sum.yaml data.yaml"},
                                                        {imported, "import $LOG"}}) {
    fs::remove_all(folder_ / "mine");
    folder_.write("mine/" + file, "mine");
    EXPECT_EQ(shell("dnnrepro " + command + " --out mine").status, 2) << file;
    EXPECT_EQ(shell("find mine -type f | xargs cat").out, "mine") << file;
  }
}

TEST_F(Outputs, AreWrittenWhenNobodyReadsTheText) {
  shell("dnnrepro run sum.yaml --json a.json");
  for (const char* command : {"shrink sum.yaml --out", "hunt --op softmax --cases 1 --json", "list --json",
                              "run sum.yaml --json - --junit", "compare a.json a.json --html"}) {
    // The pipe's reader has ended before the command starts.
    for (const char* closed : {">&3 2>&3", ">&- 2>&-"}) {
      const Finished finished = shell(fmt::format(
          "rm -f out; exec 3> >(true); wait $!; dnnrepro {} out {}; test -s out", command, closed));
      EXPECT_EQ(finished.status, 0) << command << closed;
    }
  }
  EXPECT_EQ(shell("dnnrepro list ctc --json out.json >/dev/full").status, 2);
}

TEST_F(Outputs, NameAFileInAFolderThatIsNotUtf8) {
  const std::string latin = "caf\xe9 100%";
  folder_.write(latin + "/c.yaml", "{op: reduce, shape: [2], axes: [0], data: {x: {file: x.npy}}}");
  const Finished finished =
      shell(R"(set -e; dnnrepro reference sum.yaml --out "$LATIN"; cp -L $GOOD/lib* "$LATIN"
dnnrepro run "$LATIN/c.yaml" --cudnn "$LATIN" --json r.json
dnnrepro show "$LATIN/c.yaml" > shown.yaml; dnnrepro run shown.yaml --cudnn $GOOD
dnnrepro report "$LATIN/c.yaml" --out report; rm -r "$LATIN"; dnnrepro run report/case.yaml --cudnn $GOOD)",
            {{"LATIN", latin}});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_THAT(folder_.read("r.json"), HasSubstr("/caf%E9 100%25/x.npy"));
}

TEST_F(Outputs, ThatAreMeantToBePostedNameNobody) {
  folder_.write("someuser/c.yaml", "{op: reduce, shape: [2], axes: [0], data: {x: {file: x.npy}}}");
  const Finished finished = shell(
      R"(set -e; dnnrepro reference sum.yaml --out someuser >/dev/null
dnnrepro report someuser/c.yaml --out report --json -; cat report/*.*
dnnrepro bisect someuser/c.yaml --cudnn $GOOD --cudnn $DNNREPRO_CUDNN --json b.json | sed -n '/^```/,$p'; grep '"paste"' b.json)",
      {{"USER", "someuser"},
       {"LD_LIBRARY_PATH", "lib/a:/scratch/SomeUser01/lib:/mnt/c/Users/Some Name/lib:/nfs/home2/other"}});
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out,
              testing::AllOf(HasSubstr("/USER/x.npy"),
                             HasSubstr("lib/a:/scratch/USER01/lib:/mnt/c/Users/USER/lib:/nfs/home2/USER"),
                             HasSubstr("Rerun: ")));
  EXPECT_THAT(lower(finished.out), Not(HasSubstr("someuser")));
}

TEST_F(Outputs, SurviveACaseThatIsTooBigForTheHost) {
  if (shell("ulimit -v 2100000; ASAN_OPTIONS= UBSAN_OPTIONS= dnnrepro --version").status != 0)
    GTEST_SKIP() << "a sanitizer needs more address space";
  // The first is over the limit. The second is just under it, and fails when its memory is mapped.
  // The last has small tensors, and a reference that is over the limit.
  const Finished finished = shell(
      "ulimit -v 2100000; dnnrepro run '{op: reduce, shape: [1024, 1024, 1100], axes: [1, 2]}' "
      "'{op: reduce, shape: [1024, 1024, 508], axes: [1, 2]}' sum.yaml "
      "'{op: graph, tensors: {a: [16, 2000000], b: [2000000, 24]}, nodes: [{op: matmul, a: a, b: b, out: "
      "y}]}' "
      "--jobs 1 --cudnn $GOOD --json -");
  EXPECT_EQ(finished.status, 0) << finished.err;
  const Json results = json_of(finished).at("results");
  for (const size_t index : {0, 3})
    EXPECT_THAT(results.at(index).at("reason").get<std::string>(), HasSubstr("of host memory"));
  EXPECT_THAT(results.at(1).at("reason").get<std::string>(), HasSubstr("ran out of memory"));
  EXPECT_EQ(results.at(2).at("verdict"), "pass");
}

}  // namespace
}  // namespace dnnrepro::test
