// The watcher runs in other people's threads, so here it and its caller are built with ThreadSanitizer.
#include "explain/evidence/watched.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

using Races = Watched;

TEST_F(Races, NoneAmongManyThreadsOrAfterAFork) {
  const fs::path watcher = build_folder() / "tests/explain/libwatcher_tsan.so";
  if (!is_present(watcher)) GTEST_SKIP() << "this build has no ThreadSanitizer";
  // The stand-in's own memory is not under test.
  const std::string ignored =
      folder_.write("ignored", "called_from_lib:libcudnn.so\ncalled_from_lib:libcuda.so\n");
  Strings program = caller("contend log-mask steps 1 fork steps 1", "tsan");
  program.insert(program.begin(),
                 {"env", "LD_PRELOAD=" + watcher.string(), "TSAN_OPTIONS=suppressions=" + ignored});
  // Older sanitizers cannot start under the address randomisation of newer kernels.
  if (run_process({"sh", "-c", "setarch -R true"}).status == 0)
    program.insert(program.begin(), {"setarch", "-R"});
  use(fault("fail", R"("op": "softmax", "algo": "fast")", R"("status": "NOT_SUPPORTED")"));

  EXPECT_EQ(blame(program), "none") << run_.err;
  EXPECT_THAT(run_.err, testing::Not(HasSubstr("ThreadSanitizer")));
  EXPECT_EQ(answer_["calls"]["seen"], 6 * 20 * 2 + 2 + 4 + 2);
  EXPECT_THAT(run_.out + run_.err,
              testing::AllOf(HasSubstr("log mask 0"), HasSubstr("of cudnnSoftmaxForward"),
                             HasSubstr("of cudnnSetRNNDataDescriptor")));
}

}  // namespace
}  // namespace dnnrepro::test
