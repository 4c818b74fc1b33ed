// A job cannot tell that explain is round it, and nothing of its own reaches the folder that is to be sent.
#include <gmock/gmock.h>

#include "explain/evidence/watched.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Wrapped : public Watched {
 protected:
  // Runs in the test's folder. `explain` and `job` are commands there, and `await FILE` waits for a file.
  Finished shell(const std::string& text) {
    extra_ = {{"DNNREPRO", program_path()},
              {"JOB", caller("")[0]},
              {"CXX", "false"},
              {"PYTHON", "false"},
              {"DNNREPRO_CUDNN", stand_in_->folder()}};
    const std::string start = R"(cd "$0"; explain() { "$DNNREPRO" explain --cudnn "$DNNREPRO_CUDNN" "$@"; }
await() { for i in $(seq 600); do [ -s "$1" ] && return; sleep 0.05; done; }
)";
    return run_process({"bash", "-c", start + text, folder_.path()}, variables(), 200);
  }
  void fail_from_batch_100() { use(fault("fail", R"("op": "batchnorm", "shape": {"from": 100})")); }

  std::string all_files_in(const std::string& folder) const {
    std::string text;
    for (const fs::path& file : list_folder(folder_ / folder)) text += read_file(file, SIZE_MAX);
    return text;
  }
};

TEST_F(Wrapped, ItsOutputAndItsStatusStayItsOwn) {
  const Finished run =
      shell(R"(explain --exit-status --json a.json -- sh -c '"$JOB" steps 1; echo 1,2,3; exit 42')");
  EXPECT_EQ(run.out, "1,2,3\n");
  EXPECT_EQ(run.status, 42);
  EXPECT_EQ(Json::parse(folder_.read("a.json"))["program"], Json({{"exit_status", 42}}));
  EXPECT_EQ(explain({"sh", "-c", "kill -9 $$"})["program"], Json({{"signal", 9}}));
  EXPECT_EQ(shell(R"(trap '' CHLD; explain --exit-status -- sh -c 'exit 5')").status, 5);
}

TEST_F(Wrapped, EachSignalReachesItOnceHoweverItIsSent) {
  folder_.write("job.sh", R"(for name in USR1 USR2 TERM; do trap "echo $name >> got" $name; done
echo yes > ready; until [ -e stop ]; do sleep 0.05 & wait $!; done 2>/dev/null; echo end >> got)");
  shell(R"(setsid "$DNNREPRO" explain --json a.json -- bash job.sh & id=$!; await ready; count=0
send() { kill "$@"; count=$((count + 1)); for i in $(seq 600); do [ $(cat got | wc -l) -ge $count ] && break; sleep 0.05; done; sleep 0.4; }
send -USR1 $id; send -USR2 -- -$id; send -TERM -- -$id; send -TERM $id; send -TERM $id
await a.json; cp a.json early.json; touch stop; wait $id)");
  EXPECT_EQ(folder_.read("got"), "USR1\nUSR2\nTERM\nTERM\nTERM\nend\n");
  EXPECT_EQ(Json::parse(folder_.read("early.json"))["preliminary"], true);
  EXPECT_EQ(Json::parse(folder_.read("a.json"))["preliminary"], false);
}

TEST_F(Wrapped, WhatIsKnownIsWrittenBeforeASchedulerKillsEverything) {
  fail_from_batch_100();
  shell(
      R"(setsid "$DNNREPRO" explain --json a.json -- sh -c 'trap "" TERM; "$JOB" batch 200 try forward batch 4 forward; echo yes > ready; sleep 60' & id=$!
await ready; sleep 0.5; kill -TERM -- -$id; await a.json; kill -KILL -- -$id)");
  EXPECT_THAT(Json::parse(folder_.read("a.json"))["conclusion"].get<std::string>(),
              HasSubstr("EXECUTION_FAILED"));
}

TEST_F(Wrapped, NoPipeIsLeftForALaterStepToHangOn) {
  shell(
      R"(explain -- sh -c 'kill -KILL $PPID; while [ -e /proc/$PPID/fd/0 ]; do sleep 0.05; done; [ -p "$CUDNN_LOGDEST_DBG" ]; echo $? > is_pipe'; await is_pipe)");
  EXPECT_EQ(folder_.read("is_pipe"), "1\n");
}

TEST_F(Wrapped, TheWatcherTakesLittleOfALimitedAddressSpace) {
  shell(R"(explain -- sh -c 'ulimit -v 6000000; "$JOB" steps 1 maps' > maps)");
  EXPECT_GT(std::stoll(folder_.read("maps")), 0);
  EXPECT_LT(std::stoll(folder_.read("maps")), int64_t{1} << 30);
}

TEST_F(Wrapped, AnInnerExplainTakesTheProgramOver) {
  shell(R"(explain --json outer.json -- "$DNNREPRO" explain --json inner.json -- "$JOB" steps 2)");
  EXPECT_EQ(Json::parse(folder_.read("inner.json"))["blame"], "none");
  EXPECT_EQ(Json::parse(folder_.read("outer.json"))["calls"]["seen"], 0);
}

TEST_F(Wrapped, RanksInOneFolderEachKeepTheirReport) {
  fail_from_batch_100();
  folder_.write("dnnrepro-report/case.yaml", "");  // as a run that was killed leaves it
  shell(R"(for rank in 0 1 2; do
  explain --json $rank.json -- sh -c 'echo yes > ready$0; until [ -e go ]; do sleep 0.05; done; exec "$JOB" batch 20$0 forward' $rank &
done; await ready0; await ready1; await ready2; touch go; wait)");
  for (const std::string rank : {"0", "1", "2"})
    EXPECT_THAT(folder_.read(Json::parse(folder_.read(rank + ".json"))["report"]),
                HasSubstr("shape: [20" + rank));
}

TEST_F(Wrapped, ItsOutputIsKeptApartFromTheReport) {
  fail_from_batch_100();
  shell(R"(umask 022; explain -- "$JOB" say "ValueError: s3cr3t" say "token s3cr3t" batch 200 forward)");
  EXPECT_THAT(
      all_files_in("dnnrepro-report"),
      testing::AllOf(HasSubstr("RuntimeError; CUDNN_STATUS_EXECUTION_FAILED"), Not(HasSubstr("s3cr3t"))));
  EXPECT_THAT(all_files_in("dnnrepro-report-private"), HasSubstr("token s3cr3t"));
  EXPECT_EQ(fs::status(folder_ / "dnnrepro-report-private/error-output.txt").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Wrapped, ItsTensorsAreKeptApartFromTheReport) {
  use(fault("nan", R"("op": "batchnorm")", R"("if_input": {"tensor": "x", "below": -50}, "tensor": "y")"));
  shell(
      R"(umask 022; explain --seconds 1e-9 -- "$JOB" x -8765.25 forward; "$DNNREPRO" capture --out captured --tensors -- "$JOB" forward)");
  EXPECT_EQ(list_folder(folder_ / "dnnrepro-report").size(), 2);
  EXPECT_THAT(all_files_in("dnnrepro-report"),
              testing::AllOf(HasSubstr("leaves out"), Not(HasSubstr("8765"))));
  EXPECT_THAT(all_files_in("dnnrepro-report-private"), HasSubstr("8765"));
  EXPECT_EQ(shell("find dnnrepro-report-private captured/*.npy -perm /077 2>&1").out, "");
}

}  // namespace
}  // namespace dnnrepro::test
