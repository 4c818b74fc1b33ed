#include <gmock/gmock.h>

#include "ops/helpers.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

TEST(Add, ALoggedCallBecomesItsCase) {
  EXPECT_EQ(imported_forms("add.txt"), forms_of("{op: add, shape: [2, 8, 5, 5]}"));
}

TEST(Add, ASmallErrorIsCaught) {
  for (const auto& [dtype, error] : {std::pair{"f32", 1e-5}, {"f16", 1e-2}, {"f64", 1e-13}}) {
    const std::string yaml =
        fmt::format("{{op: add, shape: [4, 6, 5, 5], alpha: 0.3, beta: -0.7, dtype: {}}}", dtype);
    EXPECT_EQ(verdict_when_scaled(yaml, "y", 1), Verdict::pass) << dtype;
    EXPECT_EQ(verdict_when_scaled(yaml, "y", 1 + error), Verdict::wrong) << dtype;
  }
}

TEST(Add, ABetaOfZeroMustNotReadTheTensor) {
  const Checked checked("{op: add, shape: [2, 3], beta: 0, data: {x: {constant: .nan}}}");
  EXPECT_EQ(checked.verdict(), Verdict::pass);
  EXPECT_EQ(checked.verdict_with("y", [](double) { return std::nan(""); }), Verdict::wrong);
}

TEST(Add, APlantedFaultIsCaughtThroughCudnnsApi) {
  const Strings command{"run", "{op: add, shape: [2, 3, 4, 5], bias: [1, 3, 1, 5], layout: nhwc}",
                        "--no-timing"};
  EXPECT_EQ(OnStandIn("{}", command).verdicts(), Strings{"pass"});
  EXPECT_EQ(OnStandIn(fault("corrupt"), command).verdicts(), Strings{"wrong"});
}

TEST(Add, ABiasMustBroadcast) {
  EXPECT_THAT([] { forms_of("{op: add, shape: [2, 3], bias: [1, 2]}"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("does not broadcast")));
}

}  // namespace
}  // namespace dnnrepro::test
