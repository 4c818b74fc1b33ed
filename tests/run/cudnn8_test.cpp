// The loader against a real cuDNN 8.9, whose version and descriptor calls need no GPU.
#include <gtest/gtest.h>

#include "model/case/load.hpp"
#include "model/plan/plan.hpp"
#include "ops/op.hpp"
#include "run/gpu/cudnn_library.hpp"
#include "run/gpu/locate.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

class RealCudnn8 : public testing::Test {
 protected:
  void SetUp() override {
    const std::string prefix = environment_variable("DNNREPRO_CUDNN8");
    if (prefix.empty()) GTEST_SKIP() << "set DNNREPRO_CUDNN8 to the prefix of a cuDNN 8.9";
    cudnn_.emplace(chosen_cudnn(prefix).library);
  }

  std::string name_of_status(int status) const {
    try {
      cudnn_->check(status, "a call");
      return "";
    } catch (const CallFailed& failed) {
      return failed.failure.status;
    }
  }

  std::optional<Cudnn> cudnn_;
};

TEST_F(RealCudnn8, GivesItsVersion) {
  EXPECT_EQ(cudnn_->version().major, 8);
  EXPECT_EQ(cudnn_->version().minor, 9);
}

TEST_F(RealCudnn8, NamesItsOwnStatusNumbers) {
  EXPECT_EQ(name_of_status(8), "CUDNN_STATUS_EXECUTION_FAILED");
  EXPECT_EQ(name_of_status(9), "CUDNN_STATUS_NOT_SUPPORTED");
  const auto set =
      reinterpret_cast<decltype(&cudnnSetTensorNdDescriptor)>(cudnn_->function("cudnnSetTensorNdDescriptor"));
  const auto create = reinterpret_cast<decltype(&cudnnCreateTensorDescriptor)>(
      cudnn_->function("cudnnCreateTensorDescriptor"));
  cudnnTensorDescriptor_t tensor = nullptr;
  ASSERT_EQ(name_of_status(create(&tensor)), "");
  const std::array negative{1, 1, 1, -1};
  EXPECT_EQ(name_of_status(set(tensor, CUDNN_DATA_FLOAT, 4, negative.data(), negative.data())),
            "CUDNN_STATUS_BAD_PARAM");
  reinterpret_cast<decltype(&cudnnDestroyTensorDescriptor)>(cudnn_->function("cudnnDestroyTensorDescriptor"))(
      tensor);
}

TEST_F(RealCudnn8, HasEveryFunctionThatAPlanCalls) {
  const std::function<void(const std::vector<Step>&)> resolve = [&](const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (const auto* loop = std::get_if<Loop>(&step.action)) resolve(loop->body);
      const auto* call = std::get_if<CallStep>(&step.action);
      if (call == nullptr) continue;
      EXPECT_NO_THROW(cudnn_->function(call->function)) << call->function;
    }
  };
  CaseLoader loader(all_ops());
  loader.add_path(source_folder() / "cases");
  for (const Case& c : loader.finish()) {
    Plan plan(c);
    op_of(c).plan(c, plan);
    resolve(plan.steps());
  }
}

}  // namespace
}  // namespace dnnrepro::test
