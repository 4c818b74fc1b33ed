// A blame, a clean bill and a verified workaround each need evidence. What a program prints is none.
#include <gmock/gmock.h>

#include <random>

#include "explain/evidence/watched.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class BlameEvidence : public Watched {
 protected:
  // In the script, "$0" is the program that calls cuDNN, and "$1" a path of the test's own.
  Strings script(const std::string& text) const {
    return {"sh", "-c", text, caller("")[0], folder_ / "file"};
  }
  void fail_from_batch_100(const char* action, const std::string& more = "") {
    use(fault(action, R"("op": "batchnorm", "shape": {"from": 100})", more));
  }
  bool any_verified() const {
    return std::ranges::any_of(answer_["workarounds"],
                               [](const Json& each) { return each["verified"] == true; });
  }
};

TEST_F(BlameEvidence, NoErrorOutputAloneMakesABlame) {
  const Strings heads{"",
                      "RuntimeError: ",
                      "[rank3]: torch.OutOfMemoryError: ",
                      "AssertionError: ",
                      "what():  ",
                      "ImportError: ",
                      "OverflowError: ",
                      "hint: "};
  const Strings phrases{"CUDA error: an illegal memory access was encountered",
                        "CUDA error: device-side assert triggered",
                        "uncorrectable ECC error encountered",
                        "uncorrectable NVLink error detected",
                        "CUDA out of memory. Tried to allocate 2.00 GiB",
                        "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED",
                        "cuDNN error: CUDNN_STATUS_NOT_SUPPORTED",
                        "GET was unable to find an engine to execute this computation",
                        "libcudnn.so.9: cannot open shared object file: No such file or directory",
                        "CUDA driver version is insufficient for CUDA runtime version",
                        "no kernel image is available for execution on the device",
                        "the loss is NaN after an overflow"};
  std::mt19937 random(26);  // NOLINT(bugprone-random-generator-seed): the test is to be the same each time
  const auto any_of = [&](const Strings& all) { return all[random() % all.size()]; };
  for (size_t trial = 0; trial < 2 * phrases.size(); ++trial) {
    std::string text;
    for (size_t lines = random() % 3; lines > 0; --lines) text += any_of(heads) + any_of(phrases) + "\n";
    text += any_of(heads) + phrases[trial % phrases.size()];
    Strings program = caller(any_of({"steps 2", "batch 4"}));
    program.insert(program.end(), {"say", text, any_of({"exit", "exit", "die"}), any_of({"0", "1", "1"})});
    EXPECT_THAT(blame(program), testing::AnyOf("none", StartsWith("unknown"))) << text;
  }
}

TEST_F(BlameEvidence, AWordThatOnlySoundsLikeCudnnChoosesNothing) {
  fail_from_batch_100("fail", R"("status": "NOT_SUPPORTED")");
  EXPECT_EQ(blame("batch 200 try forward say ImportError:~no~usable~engine exit 1"), "unknown not-cudnn");
  EXPECT_EQ(blame("x nan forward reset steps 3 say OverflowError:~int~too~large exit 1"),
            "unknown not-cudnn");
}

TEST_F(BlameEvidence, NothingIsClearedThatWasNotChecked) {
  EXPECT_EQ(blame("record"), "unknown");
  EXPECT_EQ(blame(script(R"(env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$0" steps 2)")), "unknown");
  EXPECT_THAT(run_.err, HasSubstr("LD_PRELOAD"));
  EXPECT_EQ(run_.status, 1);
}

TEST_F(BlameEvidence, AWrapperHidesNeitherACrashNorARefusal) {
  const Strings wrappers{
      R"("$0" steps 1 batch 200 forward 2>&1 | cat)", R"("$0" batch 200 forward; true)",
      R"("$0" batch 200 forward 2>/dev/null; echo subprocess.CalledProcessError: 1 >&2; exit 1)"};
  fail_from_batch_100("crash");
  for (const std::string& wrapper : wrappers)
    EXPECT_EQ(blame(script("ulimit -c 0; " + wrapper), {"--seconds", "0.1"}), "cudnn defect") << wrapper;
  fail_from_batch_100("fail", R"("status": "NOT_SUPPORTED")");
  for (const std::string& wrapper : wrappers) EXPECT_EQ(blame(script(wrapper)), "limit refused") << wrapper;
}

TEST_F(BlameEvidence, EachFatalCudaErrorHasItsSource) {
  EXPECT_EQ(blame("steps 1 foreign-fault 220 exit 1"), "environment faulty-gpu");
  EXPECT_EQ(blame("steps 1 foreign-fault 721 exit 1"), "caller earlier-kernel");
  EXPECT_EQ(blame("steps 1 foreign-fault 226 exit 1"), "unknown");
  EXPECT_THAT(run_.err, HasSubstr("contained error"));
}

TEST_F(BlameEvidence, TheCallerIsNotBlamedBesideCudnnWorkThatIsNotWatched) {
  fs::copy_file(stand_in_->folder() + "/libcudart.so.13", folder_ / "libcudnn_ext.so.9");
  extra_ = {{"EXTENSION", folder_ / "libcudnn_ext.so.9"}};
  EXPECT_EQ(blame(script(R"(LD_PRELOAD=$LD_PRELOAD:$EXTENSION "$0" steps 2 x nan forward)")), "unknown");
  EXPECT_THAT(run_.err, HasSubstr("extension library"));
}

TEST_F(BlameEvidence, ARunThatEndsAtOnceVerifiesNothing) {
  fail_from_batch_100("fail");
  EXPECT_EQ(blame(script(R"([ -e "$1" ] && exit 0; touch "$1"; exec "$0" batch 200 forward)"), {"--rerun"}),
            "cudnn defect");
  EXPECT_FALSE(any_verified());
  EXPECT_THAT(run_.err, HasSubstr("did not meet the trouble either"));
}

// A workaround for a batch norm reaches Python through PYTHONPATH.
TEST_F(BlameEvidence, AJobThatExitsWellEitherWayIsNotVerifiedUnwatched) {
  use(fault("corrupt", R"("op": "batchnorm")"));
  extra_ = {{"PYTHONPATH", ""}};
  EXPECT_EQ(blame(script(R"([ -n "$PYTHONPATH" ] || "$0" forward)"), {"--rerun"}), "cudnn defect");
  EXPECT_FALSE(any_verified());
  EXPECT_THAT(run_.err, HasSubstr("could no longer be watched"));
  explain(script(R"([ -n "$PYTHONPATH" ] || "$0" forward; echo ValueError: diverged at step 9 >&2; exit 1)"),
          {"--rerun"});
  EXPECT_THAT(answer_["conclusion"].get<std::string>(),
              StartsWith("The job goes wrong without this call too"));
}

TEST_F(BlameEvidence, ASecondRunThatFailsEarlyLeavesTheFirstAnswer) {
  use(fault("illegal_address", R"("op": "batchnorm")", R"("if_input": {"tensor": "x", "below": -50})"));
  EXPECT_EQ(blame(script(R"(mkdir "$1" || exit 3; exec "$0" steps 100 x -80 forward forward)"), {"--rerun"}),
            "unknown");
  EXPECT_EQ(answer_["call"]["op"], "batchnorm");
  EXPECT_EQ(answer_["program"]["exit_status"], 1);
}

TEST_F(BlameEvidence, AReplayOnAnotherCudnnOrOnNoneSaysSo) {
  const StandIn own(fault("corrupt", R"("op": "batchnorm")"));
  extra_ = {{"OWN", own.folder()}};
  const Strings job = script(R"(cp -rL "$OWN" "$1"; LD_LIBRARY_PATH=$1 "$0" forward; rm -r "$1")");
  EXPECT_EQ(blame(job), "unknown");
  EXPECT_THAT(run_.err, HasSubstr("on another cuDNN than the program's"));
  Strings arguments{"explain", "--"};
  arguments.insert(arguments.end(), job.begin(), job.end());
  EXPECT_THAT(run_dnnrepro(arguments, variables()).err,
              testing::AllOf(HasSubstr("In the program, y["), HasSubstr("is gone")));
}

}  // namespace
}  // namespace dnnrepro::test
