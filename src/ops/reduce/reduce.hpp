#pragma once

#include "model/plan/constants.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

struct ReduceShape {
  explicit ReduceShape(const Case& c);

  Ints input;
  Ints strides;
  Ints output;    // the same rank, with 1 on each reduced axis
  Ints axes;      // sorted, none negative
  int64_t terms;  // elements that make one output
};

class ReduceOp : public Op {
 public:
  ReduceOp();

  void validate(const Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const override;
  Reference wide_reference(const Case& c, const Tensors& inputs) const override;
  ExactData exact_data(const Case& c, const std::string& output) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  Strings other_names() const override { return {"reduction"}; }
  std::string tiny_case() const override { return "shape: [4, 8, 16], axes: [1]"; }
  void repair(Case& c) const override;
  Misuse misuse(const Case& c) const override;
};

}  // namespace dnnrepro
