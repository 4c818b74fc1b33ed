#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/plan/constants.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

inline const Constants<Arg<cudnnSoftmaxAlgorithm_t>> kSoftmaxAlgorithms{
    {"accurate", NAMED(CUDNN_SOFTMAX_ACCURATE)},
    {"fast", NAMED(CUDNN_SOFTMAX_FAST)},
    {"log", NAMED(CUDNN_SOFTMAX_LOG)}};
inline const Constants<Arg<cudnnSoftmaxMode_t>> kSoftmaxModes{
    {"channel", NAMED(CUDNN_SOFTMAX_MODE_CHANNEL)}, {"instance", NAMED(CUDNN_SOFTMAX_MODE_INSTANCE)}};

// Softmax sees its input as [batch, length, positions], and normalises each row along `length`.
struct SoftmaxParams : ImageParams {
  explicit SoftmaxParams(const Case& c);

  Ints shape;
  bool is_log;
  bool is_fast;
  int64_t length;
  int64_t positions;

  int64_t rows() const { return shape[0] * positions; }
};

class SoftmaxOp : public Op {
 public:
  SoftmaxOp();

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
