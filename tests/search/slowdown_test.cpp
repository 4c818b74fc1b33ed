#include <gmock/gmock.h>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

Finished hunt_against_9_19(const std::string& newer_settings, const TempFolder& out) {
  const StandIn older(R"({"version": "9.19.0", "fixed_us": 50})");
  const StandIn newer(R"({"version": "9.29.0", "fixed_us": 50, )" + newer_settings.substr(1));
  return run_dnnrepro({"hunt", "--op", "softmax", "--cases", "120", "--cudnn", newer.folder(), "--cudnn",
                       older.folder(), "--out", out.path(), "--json", "-"});
}

TEST(HuntedSlowdowns, AreFindingsWithOnlyTheOptionsThatMatter) {
  const TempFolder out;
  const Finished ran = hunt_against_9_19(fault("slow", R"("algo": "log")", R"("percent": 600)"), out);
  EXPECT_EQ(ran.status, 1);
  const Json findings = json_of(ran)["findings"];
  ASSERT_EQ(findings.size(), 1) << ran.err;
  EXPECT_NEAR(findings[0]["slowdown"], 7, 0.1);
  EXPECT_EQ(findings[0]["case"]["algo"], "log");
  EXPECT_FALSE(findings[0]["case"].contains("dtype"));
  EXPECT_GT(findings[0]["hits"], 1);
  EXPECT_THAT(ran.err, testing::HasSubstr("on cuDNN 9.29.0, 7.0 times as long as on 9.19.0"));
  EXPECT_EQ(list_folder(out.path()).size(), 1);
}

TEST(HuntedSlowdowns, AreNotSmallOrPassing) {
  const TempFolder out;
  EXPECT_EQ(hunt_against_9_19(fault("slow", "", R"("percent": 100)"), out).status, 0);
  EXPECT_EQ(hunt_against_9_19(fault("slow", "", R"("percent": 900, "until": 40)"), out).status, 0);
}

TEST(ReusedPlans, ShowAPlanThatKeepsItsFirstBuffers) {
  const char* keeps = R"({"keeps_first_pointers": true})";
  EXPECT_EQ(OnStandIn(keeps, {"run", "{op: conv, shape: [2, 4, 7], filters: 6, kernel: 3}"}).status, 0);
  EXPECT_EQ(OnStandIn(keeps, {"run",
                              "{op: graph, tensors: {a: {shape: [1, 4, 4], dtype: i8}}, nodes: [{op: neg, a: "
                              "a, out: y}], reused_plan: true}"})
                .status,
            1);
  const TempFolder out;
  const OnStandIn hunted(keeps, {"hunt", "--op", "conv", "--cases", "30", "--out", out.path()});
  ASSERT_FALSE(hunted.json["findings"].empty());
  for (const Json& finding : hunted.json["findings"]) EXPECT_EQ(finding["case"]["reused_plan"], true);
}

}  // namespace
}  // namespace dnnrepro::test
