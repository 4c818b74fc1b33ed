#include <gmock/gmock.h>

#include <csignal>

#include "explain/evidence/capture.hpp"
#include "log_writer.hpp"
#include "model/case/load.hpp"
#include "ops/op.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

class LogCommands : public testing::Test {
 protected:
  // A program that logs as cuDNN would. In its script, `log FILE` opens the log afresh and writes that file.
  Strings program(const std::string& script) const {
    return {"sh", "-c", "cd \"$0\"; log() { cat \"$@\" > \"$CUDNN_LOGDEST_DBG\"; }; " + script,
            folder_.path()};
  }

  Finished run_capture(Strings arguments, const std::string& script) const {
    arguments.insert(arguments.begin(), "capture");
    arguments.emplace_back("--");
    for (const std::string& word : program(script)) arguments.push_back(word);
    return run_dnnrepro(arguments);
  }

  TempFolder folder_;
  const std::string first_ = folder_.write("first", batchnorm_forward({2, 4, 6, 6}) + tidy_up());
  const std::string second_ = folder_.write("second", batchnorm_forward({3, 4, 6, 6}) + tidy_up());
};

TEST_F(LogCommands, ImportPrintsOnlyYamlOnStandardOutput) {
  const Finished finished = run_dnnrepro({"import", first_});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(parse_cases(finished.out, all_ops()).at(0).integers("shape"), (Ints{2, 4, 6, 6}));
  EXPECT_THAT(finished.err, HasSubstr("1 case (1 batchnorm)"));
}

TEST_F(LogCommands, ImportWritesAFolderThatLoads) {
  const std::string both = folder_.write("both", folder_.read("first") + folder_.read("second"));
  EXPECT_EQ(run_dnnrepro({"import", both, "--out", folder_ / "cases"}).out, "");
  EXPECT_EQ(split(run_dnnrepro({"list", folder_ / "cases"}).out, '\n').size(), 2U);
}

TEST_F(LogCommands, ImportReadsUtf16) {
  std::string wide = "\xff\xfe";
  for (const char letter : folder_.read("first")) wide += {letter, '\0'};
  EXPECT_THAT(run_dnnrepro({"import", folder_.write("wide", wide)}).out, HasSubstr("op: batchnorm"));
}

TEST_F(LogCommands, BadInputIsExplained) {
  const std::vector<std::pair<Strings, std::string>> mistakes{
      {{"import", folder_ / "absent"}, "cannot read"},
      {{"import", folder_.path()}, "cannot read"},
      {{"import", folder_.write("prose", "no log here\n")}, "CUDNN_LOGLEVEL_DBG=3"},
      {{"import", folder_.write("packed", "\x1f\x8b...")}, "gzip -dc"},
      {{"import", folder_.write("zipped", "PK\x03\x04...")}, "zip archive"},
      {{"import", folder_.write("cut", folder_.read("first").substr(0, 200))}, "cut off"},
      {{"import", first_, "--json", first_}, "the log itself"},
      {{"capture"}, "--"},
      {{"capture", "--", folder_ / "absent"}, "cannot start"},
      {{"capture", "--out", first_, "--", "touch", folder_ / "ran"}, "first"}};
  for (const auto& [arguments, hint] : mistakes) {
    const Finished finished = run_dnnrepro(arguments);
    EXPECT_EQ(finished.status, 2) << join(arguments, " ");
    EXPECT_THAT(finished.err, HasSubstr(hint));
  }
  EXPECT_FALSE(is_present(folder_ / "ran"));
}

TEST_F(LogCommands, CapturePassesOutputAndStatusThrough) {
  const Finished finished =
      run_capture({"--out", folder_ / "cases"}, "log first; echo out; echo err >&2; exit 7");
  EXPECT_EQ(finished.status, 7);
  EXPECT_EQ(finished.out, "out\n");
  EXPECT_THAT(finished.err, testing::StartsWith("err\n"));
  EXPECT_EQ(list_folder(folder_ / "cases").size(), 1U);
}

TEST_F(LogCommands, CaptureKeepsTheProgramsOutputOutOfItsYaml) {
  const Finished finished = run_capture({"--keep-log", folder_ / "kept"}, "echo 'epoch: [1'; log first");
  EXPECT_EQ(parse_cases(finished.out, all_ops()).size(), 1U);
  EXPECT_THAT(finished.err, HasSubstr("epoch: [1"));
  EXPECT_EQ(folder_.read("kept"), folder_.read("first"));
}

TEST_F(LogCommands, CaptureHandsATerminationToTheProgramAndStillWrites) {
  const Finished finished = run_capture({}, "log first; kill -TERM $PPID; exec sleep 50");
  EXPECT_EQ(finished.status, 128 + SIGTERM);
  EXPECT_THAT(finished.out, HasSubstr("last-call"));
}

TEST_F(LogCommands, CaptureStoresNothingAndTidiesUp) {
  const Captured captured =
      capture(program("test -p \"$CUDNN_LOGDEST_DBG\" && test \"$CUDNN_LOGLEVEL_DBG\" = 3 && printf %s "
                      "\"$CUDNN_LOGDEST_DBG\" > path"));
  EXPECT_EQ(captured.end.status, 0);
  EXPECT_EQ(captured.log.records, 0);
  EXPECT_FALSE(is_present(fs::path(folder_.read("path")).parent_path()));
}

TEST_F(LogCommands, CaptureMarksTheLastCallBeforeACrash) {
  const Captured captured = capture(program("log first second; kill -KILL $$"));
  EXPECT_EQ(captured.end.status, 128 + SIGKILL);
  EXPECT_EQ(captured.log.suspect(), &captured.log.cases.at(1));
  EXPECT_EQ(capture(program("log first second")).log.suspect(), nullptr);
}

TEST_F(LogCommands, CaptureKeepsProcessesApart) {
  // The second process writes while the first is in the middle of a record.
  const Captured captured =
      capture(program("exec 3> \"$CUDNN_LOGDEST_DBG\"; cat first >&3; head -c 300 first >&3; "
                      "while [ \"$CUDNN_LOGDEST_DBG\" -ef /dev/fd/3 ]; do sleep 0.01; done; "
                      "log second; tail -c +301 first >&3"));
  EXPECT_EQ(captured.log.damaged_records, 0);
  ASSERT_EQ(captured.log.cases.size(), 2U);
  EXPECT_EQ(captured.log.cases[0].calls + captured.log.cases[1].calls, 3);
}

TEST_F(LogCommands, CaptureWaitsForAChildThatOutlivesTheProgram) {
  EXPECT_EQ(capture(program("exec 3> \"$CUDNN_LOGDEST_DBG\"; (sleep 0.2; cat first >&3) &")).log.cases.size(),
            1U);
}

TEST_F(LogCommands, CaptureSeesTheLibraryThatWasMapped) {
  // Any mapped file will do, so the shell itself plays the library. The log is longer than a pipe, which
  // keeps the process alive until it has been looked at.
  const fs::path library = real_path(folder_.path()) / "libcudnn.so.9";
  fs::copy_file(real_path("/bin/sh"), library);
  std::string log;
  while (log.size() < 2'000'000) log += tidy_up();
  const Captured captured =
      capture({library, "-c", "sed \"s/Process=0/Process=$$/\" \"$0\" > \"$CUDNN_LOGDEST_DBG\"; true",
               folder_.write("long", log)});
  EXPECT_EQ(captured.library, library);
}

}  // namespace
}  // namespace dnnrepro::test
