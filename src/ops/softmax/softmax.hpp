#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/op.hpp"

namespace dnnrepro {

// Softmax sees its input as [batch, length, positions], and normalises each row along `length`.
struct SoftmaxParams {
  enum class Algo { accurate, fast, log };

  explicit SoftmaxParams(const Case& c);

  Ints shape;
  DType dtype;
  Algo algo;
  bool per_channel;
  bool channels_last;
  bool backward;
  int64_t length;
  int64_t positions;

  int64_t rows() const { return shape[0] * positions; }
  Ints strides_for(const Ints& dims) const {
    return channels_last ? channels_last_strides(dims) : dense_strides(dims);
  }
};

class SoftmaxOp : public Op {
 public:
  SoftmaxOp();

  void validate(const Case& /*c*/) const override {}  // its parameters are independent
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const override;
  Reference wide_reference(const Case& c, const Tensors& inputs) const override;
  ExactData exact_data(const Case& c, const std::string& output) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  std::string tiny_case() const override { return "shape: [4, 8, 2, 2]"; }
};

}  // namespace dnnrepro
