#pragma once

#include <string>
#include <vector>

#include "model/plan/constants.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

inline const Constants<Arg<cudnnPoolingMode_t>> kPoolingModes{
    {"max", NAMED(CUDNN_POOLING_MAX)},
    {"max_deterministic", NAMED(CUDNN_POOLING_MAX_DETERMINISTIC)},
    {"average", NAMED(CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING)},
    {"average_exclude_padding", NAMED(CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING)}};

// A pooling with every list at one entry for each spatial axis.
struct PoolParams : ImageParams {
  explicit PoolParams(const Case& c);

  Ints x;
  Ints window;
  Ints stride;
  Ints padding;
  Ints y;
  std::string mode;
  bool propagates_nan;

  bool takes_maximum() const { return mode.starts_with("max"); }
  bool windows_overlap() const;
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
