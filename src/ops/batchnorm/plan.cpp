#include "model/plan/plan.hpp"
#include "ops/batchnorm/batchnorm.hpp"

namespace dnnrepro {

namespace {

// What the forward and backward calls share.
class BatchNormCalls {
 public:
  BatchNormCalls(const Case& c, Plan& plan) : case_(c), plan_(plan), shape_(c) {}

  void inference() {
    const auto [x, scale, bias, mean, variance, y] =
        plan_.tensors_named("x", "scale", "bias", "running_mean", "running_var", "y");
    plan_.compute(Phase::forward, CUDNN(cudnnBatchNormalizationForwardInference)(
                                      handle_, mode_, one_, zero_, x_desc_, x, x_desc_, y, parameter_desc_,
                                      scale, bias, mean, variance, epsilon_));
  }

  void plain_training() {
    const auto [x, scale, bias, mean, variance, y, saved_mean, saved_inv_std] = plan_.tensors_named(
        "x", "scale", "bias", "running_mean", "running_var", "y", "saved_mean", "saved_inv_std");
    plan_.compute(Phase::forward,
                  CUDNN(cudnnBatchNormalizationForwardTraining)(
                      handle_, mode_, one_, zero_, x_desc_, x, x_desc_, y, parameter_desc_, scale, bias,
                      case_.real("momentum"), mean, variance, epsilon_, saved_mean, saved_inv_std));
    if (!shape_.backward) return;
    const auto [dy, dx, dscale, dbias] = plan_.tensors_named("dy", "dx", "dscale", "dbias");
    plan_.compute(Phase::backward,
                  CUDNN(cudnnBatchNormalizationBackward)(handle_, mode_, one_, zero_, one_, zero_, x_desc_, x,
                                                         x_desc_, dy, x_desc_, dx, parameter_desc_, scale,
                                                         dscale, dbias, epsilon_, saved_mean, saved_inv_std));
  }

  void extended_training() {
    const bool fused = !case_.is("fuse", "none");
    const auto ops = constant_for(kBatchNormFusions, case_.word("fuse"));
    const auto relu = fused ? describe_relu() : nullptr;
    const auto z_desc = case_.is("fuse", "add_relu") ? x_desc_ : nullptr;
    const auto bytes = plan_.variable<size_t>("workspace_bytes");
    const auto reserve_bytes = plan_.variable<size_t>("reserve_bytes");
    plan_.setup(CUDNN(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize)(
        handle_, mode_, ops, x_desc_, z_desc, x_desc_, parameter_desc_, relu, bytes.address()));
    plan_.setup(CUDNN(cudnnGetBatchNormalizationTrainingExReserveSpaceSize)(
        handle_, mode_, ops, relu, x_desc_, reserve_bytes.address()));
    const auto workspace = plan_.buffer("workspace", Allocate::Content::scratch, bytes);
    const auto reserve = plan_.buffer("reserve", Allocate::Content::scratch, reserve_bytes);
    const auto [x, z, scale, bias, mean, variance, y, saved_mean, saved_inv_std] = plan_.tensors_named(
        "x", "z", "scale", "bias", "running_mean", "running_var", "y", "saved_mean", "saved_inv_std");
    plan_.compute(Phase::forward,
                  CUDNN(cudnnBatchNormalizationForwardTrainingEx)(
                      handle_, mode_, ops, one_, zero_, x_desc_, x, z_desc, z, x_desc_, y, parameter_desc_,
                      scale, bias, case_.real("momentum"), mean, variance, epsilon_, saved_mean,
                      saved_inv_std, relu, workspace, bytes, reserve, reserve_bytes));
    if (!shape_.backward) return;

    const auto y_desc = fused ? x_desc_ : nullptr;
    const auto backward_bytes = plan_.variable<size_t>("backward_bytes");
    plan_.setup(CUDNN(cudnnGetBatchNormalizationBackwardExWorkspaceSize)(
        handle_, mode_, ops, x_desc_, y_desc, x_desc_, z_desc, x_desc_, parameter_desc_, relu,
        backward_bytes.address()));
    const auto backward_workspace =
        plan_.buffer("backward_workspace", Allocate::Content::scratch, backward_bytes);
    const auto [dy, dz, dx, dscale, dbias] = plan_.tensors_named("dy", "dz", "dx", "dscale", "dbias");
    plan_.compute(Phase::backward,
                  CUDNN(cudnnBatchNormalizationBackwardEx)(
                      handle_, mode_, ops, one_, zero_, one_, zero_, x_desc_, x, y_desc, fused ? y : nullptr,
                      x_desc_, dy, z_desc, dz, x_desc_, dx, parameter_desc_, scale, fused ? bias : nullptr,
                      dscale, dbias, epsilon_, saved_mean, saved_inv_std, relu, backward_workspace,
                      backward_bytes, reserve, reserve_bytes));
  }

 private:
  Arg<cudnnTensorDescriptor_t> describe(const std::string& name, DType type, const Ints& sizes) {
    const Ints dims = padded_with_ones(
        sizes, case_.flag("pad_rank") ? std::max<size_t>(4, shape_.shape.size()) : shape_.shape.size());
    return plan_.tensor_descriptor(name, type, dims, shape_.strides_for(dims));
  }

  Arg<cudnnActivationDescriptor_t> describe_relu() {
    const auto relu = plan_.descriptor("relu", DESCRIPTOR(Activation));
    plan_.setup(CUDNN(cudnnSetActivationDescriptor)(relu, NAMED(CUDNN_ACTIVATION_RELU),
                                                    NAMED(CUDNN_PROPAGATE_NAN), 0));
    return relu;
  }

  const Case& case_;
  Plan& plan_;
  BatchNormShape shape_;
  DType wide_ = accumulator_of(case_.dtype());
  Arg<cudnnHandle_t> handle_ = plan_.handle();
  Arg<cudnnTensorDescriptor_t> x_desc_ = describe("x_desc", case_.dtype(), shape_.shape);
  Arg<cudnnTensorDescriptor_t> parameter_desc_ = describe("parameter_desc", wide_, shape_.parameter_dims());
  Arg<cudnnBatchNormMode_t> mode_ = constant_for(kBatchNormModes, case_.word("mode"));
  Arg<void*> one_ = plan_.scalar("one", wide_, 1);
  Arg<void*> zero_ = plan_.scalar("zero", wide_, 0);
  double epsilon_ = case_.real("epsilon");
};

}  // namespace

void BatchNormOp::plan(const Case& c, Plan& plan) const {
  BatchNormCalls calls(c, plan);
  if (c.is("pass", "inference")) return calls.inference();
  c.is("api", "plain") ? calls.plain_training() : calls.extended_training();
}

}  // namespace dnnrepro
