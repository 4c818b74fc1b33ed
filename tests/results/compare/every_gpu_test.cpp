// A node's bad GPU is found and named.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::HasSubstr;

const std::string kSecondGpuIsDead =
    R"({"gpus": 3, "faults": [{"when": {"gpu": 1}, "do": "illegal_address"}]})";

TEST(EveryGpu, IsCalledByTheDoctorUnlessOneIsNamed) {
  const OnStandIn all(kSecondGpuIsDead, {"doctor"});
  EXPECT_EQ(all.status, 1);
  EXPECT_THAT(all.out, testing::ContainsRegex("GPUs 0, 2: [a-z_, ]*: pass"));
  EXPECT_THAT(all.json["findings"][0]["message"].get<std::string>(),
              testing::StartsWith("GPU 1: cuDNN's calls fail, and the same calls pass on GPUs 0, 2"));
  const OnStandIn one(kSecondGpuIsDead, {"doctor", "--gpu", "2"});
  EXPECT_EQ(one.status, 0);
  EXPECT_THAT(one.out, HasSubstr("calls      GPU 2: "));
  EXPECT_EQ(OnStandIn(R"({"gpus": 2})", {"doctor", "--gpu", "all"}).json["calls"].size(),
            2 * one.json["calls"].size());
}

TEST(EveryGpu, ThatFailsIsInTheSummary) {
  const OnStandIn run(kSecondGpuIsDead, {"run", "ctc/one-label", "--gpu", "all", "--expect-gpus", "4"});
  EXPECT_THAT(run.out, HasSubstr("; the failures are on GPU 1\n"));
}

TEST(EveryGpu, IsCoveredByCtest) {
  const TempFolder folder;
  const StandIn stand_in(kSecondGpuIsDead);
  fs::copy_file(build_folder() / "tests/case_tests.cmake", folder / "CTestTestfile.cmake");
  const Finished ctest = run_process(
      {CTEST_PROGRAM, "--test-dir", folder.path(), "-R", "^ctc/one-label$", "--output-on-failure"},
      {{"DNNREPRO_CUDNN", stand_in.folder()}});
  EXPECT_THAT(ctest.out, HasSubstr("the failures are on GPU 1")) << ctest.err;
}

}  // namespace
}  // namespace dnnrepro::test
