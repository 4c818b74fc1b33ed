#pragma once

#include "ops/op.hpp"

namespace dnnrepro {

// y = alpha * bias + beta * x, written over x.
struct AddParams {
  explicit AddParams(const Case& c);

  Ints shape;
  Ints bias_shape;
  DType dtype;
  double alpha;  // these two as cuDNN gets them, which is as floats unless the tensors are f64
  double beta;
  bool channels_last;

  Ints strides_for(const Ints& dims) const {
    return channels_last ? channels_last_strides(dims) : dense_strides(dims);
  }
};

class AddOp : public Op {
 public:
  AddOp();

  void validate(const Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  Strings join_calls(Case& /*c*/, const JoinedCalls& /*calls*/) const override { return {}; }
  Strings other_names() const override { return {"add_tensor"}; }
  std::string tiny_case() const override { return "shape: [2, 4, 3, 3]"; }
  void repair(Case& c) const override;
};

}  // namespace dnnrepro
