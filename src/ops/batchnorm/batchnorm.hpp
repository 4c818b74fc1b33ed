#pragma once

#include "model/plan/constants.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

inline const Constants<Arg<cudnnBatchNormMode_t>> kBatchNormModes{
    {"spatial", NAMED(CUDNN_BATCHNORM_SPATIAL)},
    {"per_activation", NAMED(CUDNN_BATCHNORM_PER_ACTIVATION)},
    {"persistent", NAMED(CUDNN_BATCHNORM_SPATIAL_PERSISTENT)}};
inline const Constants<Arg<cudnnBatchNormOps_t>> kBatchNormFusions{
    {"none", NAMED(CUDNN_BATCHNORM_OPS_BN)},
    {"relu", NAMED(CUDNN_BATCHNORM_OPS_BN_ACTIVATION)},
    {"add_relu", NAMED(CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION)}};

// Batch norm sees its input as [batch, features, positions], and keeps statistics for each feature.
struct BatchNormShape : ImageParams {
  explicit BatchNormShape(const Case& c);

  Ints shape;
  Ints parameter_shape;
  int64_t batch;
  int64_t features;
  int64_t positions;

  // The parameters' shape as cuDNN is given it, with a batch of one.
  Ints parameter_dims() const;
};

class BatchNormOp : public Op {
 public:
  BatchNormOp();

  void validate(const Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const override;
  Reference wide_reference(const Case& c, const Tensors& inputs) const override;
  ExactData exact_data(const Case& c, const std::string& output) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  Strings other_names() const override { return {"batch_norm", "bn"}; }
  std::string tiny_case() const override { return "shape: [4, 8, 4, 4]"; }
  void repair(Case& c) const override;
  std::vector<Requirement> requirements(const Case& c) const override;
  Misuse misuse(const Case& c) const override;
};

}  // namespace dnnrepro
