#pragma once

#include "model/plan/constants.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

enum class Cell { gru, lstm, tanh, relu };  // in the order of kRnnCells

inline const Constants<Arg<cudnnRNNMode_t>> kRnnCells{{"gru", NAMED(CUDNN_GRU)},
                                                      {"lstm", NAMED(CUDNN_LSTM)},
                                                      {"tanh", NAMED(CUDNN_RNN_TANH)},
                                                      {"relu", NAMED(CUDNN_RNN_RELU)}};
inline const Constants<Arg<cudnnRNNDataLayout_t>> kRnnLayouts{
    {"time_major", NAMED(CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED)},
    {"batch_major", NAMED(CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED)},
    {"packed", NAMED(CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED)}};
inline const Constants<Arg<cudnnRNNBiasMode_t>> kRnnBiases{{"double", NAMED(CUDNN_RNN_DOUBLE_BIAS)},
                                                           {"none", NAMED(CUDNN_RNN_NO_BIAS)},
                                                           {"input", NAMED(CUDNN_RNN_SINGLE_INP_BIAS)},
                                                           {"recurrent", NAMED(CUDNN_RNN_SINGLE_REC_BIAS)}};
inline const Constants<Arg<cudnnRNNAlgo_t>> kRnnAlgorithms{
    {"standard", NAMED(CUDNN_RNN_ALGO_STANDARD)},
    {"persist_static", NAMED(CUDNN_RNN_ALGO_PERSIST_STATIC)},
    {"persist_dynamic", NAMED(CUDNN_RNN_ALGO_PERSIST_DYNAMIC)},
    {"persist_small", NAMED(CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H)}};
inline const Constants<Arg<cudnnMathType_t>> kRnnMathTypes{
    {"default", NAMED(CUDNN_DEFAULT_MATH)},
    {"fma", NAMED(CUDNN_FMA_MATH)},
    {"tensor_op", NAMED(CUDNN_TENSOR_OP_MATH)},
    {"allow_conversion", NAMED(CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION)}};

// An RNN case with its defaults spelled out. A "run" is one direction of one layer: cuDNN's pseudo-layer.
struct RnnShape {
  explicit RnnShape(const Case& c);

  Cell cell;
  int64_t time;
  int64_t batch;
  int64_t input_size;
  int64_t hidden;
  int64_t output;  // the projection, or the hidden size
  int64_t layers;
  int64_t directions;
  int64_t gates;
  bool input_bias;
  bool recurrent_bias;
  bool backward;
  bool drops;  // dropout acts between layers, in training

  int64_t runs() const { return layers * directions; }
  bool projects() const { return output != hidden; }
  int64_t input_width(int64_t run) const { return run < directions ? input_size : directions * output; }
  // "_l1_reverse", as PyTorch names weights.
  std::string suffix(int64_t run) const;
};

class RnnOp : public Op {
 public:
  RnnOp();

  void validate(const Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const override;
  Reference wide_reference(const Case& c, const Tensors& inputs) const override;
  ExactData exact_data(const Case& c, const std::string& output) const override;
  Tensors hidden_inputs(const Case& c, const ProbeRun& probe) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  Strings join_calls(Case& c, const JoinedCalls& calls) const override;
  std::string tiny_case() const override {
    return "cell: gru, time: 2, batch: 2, input_size: 8, hidden_size: 8";
  }
  void repair(Case& c) const override;
  std::vector<Requirement> requirements(const Case& c) const override;
  Misuse misuse(const Case& c) const override;
  Strings main_outputs(const Case& c) const override;
};

}  // namespace dnnrepro
