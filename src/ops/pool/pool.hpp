#pragma once

#include <string>
#include <vector>

#include "ops/op.hpp"

namespace dnnrepro {

// A pooling with every list at one entry for each spatial axis.
struct PoolParams {
  enum class Mode { max, max_deterministic, average, average_exclude_padding };

  explicit PoolParams(const Case& c);

  Ints x;
  Ints window;
  Ints stride;
  Ints padding;
  Ints y;
  DType dtype;
  Mode mode;
  bool propagates_nan;
  bool channels_last;
  bool backward;

  bool takes_maximum() const { return mode == Mode::max || mode == Mode::max_deterministic; }
  bool windows_overlap() const;
  Ints strides_for(const Ints& dims) const {
    return channels_last ? channels_last_strides(dims) : dense_strides(dims);
  }
};

// The output's shape as cuDNN advises it, with 0 on an axis where no window fits.
Ints pooled_shape(const Ints& x, const Ints& window, const Ints& stride, const Ints& padding);

class PoolOp : public Op {
 public:
  PoolOp();

  void validate(const Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const override;
  Reference wide_reference(const Case& c, const Tensors& inputs) const override;
  ExactData exact_data(const Case& c, const std::string& output) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  Strings other_names() const override { return {"pooling"}; }
  std::string tiny_case() const override { return "shape: [2, 4, 8, 8]"; }
  void repair(Case& c) const override;
  bool deterministic(const Case& c, const Readbacks& readbacks) const override;
  Misuse misuse(const Case& c) const override;
};

}  // namespace dnnrepro
