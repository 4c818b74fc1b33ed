#pragma once

#include "model/plan/constants.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

inline const Constants<Arg<cudnnCTCLossAlgo_t>> kCtcAlgorithms{
    {"deterministic", NAMED(CUDNN_CTC_LOSS_ALGO_DETERMINISTIC)},
    {"nondeterministic", NAMED(CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC)}};
inline const Constants<Arg<cudnnLossNormalizationMode_t>> kCtcInputs{
    {"logits", NAMED(CUDNN_LOSS_NORMALIZATION_SOFTMAX)},
    {"probabilities", NAMED(CUDNN_LOSS_NORMALIZATION_NONE)}};

// A CTC case with its defaults and single numbers spelled out.
struct CtcShape {
  explicit CtcShape(const Case& c);

  int64_t time;
  int64_t batch;
  int64_t classes;
  Ints label_lengths;  // one number if all are equal
  Ints input_lengths;
  int64_t longest_label;
  int64_t label_count;
};

class CtcOp : public Op {
 public:
  CtcOp();

  void validate(const Case& c) const override;
  std::vector<TensorSpec> tensors(const Case& c) const override;
  void plan(const Case& c, Plan& plan) const override;
  Reference reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const override;
  Work work(const Case& c) const override;
  TorchBody torch(const Case& c) const override;
  CallReaders readers() const override;
  Strings other_names() const override { return {"ctc_loss", "ctcloss"}; }
  std::string tiny_case() const override { return "time: 8, batch: 2, classes: 5, label_lengths: 2"; }
  void repair(Case& c) const override;
  void drop_first_samples(Case& c, int64_t count) const override;
  std::vector<Requirement> requirements(const Case& c) const override;
  bool deterministic(const Case& c, const Readbacks& readbacks) const override;
  Misuse misuse(const Case& c) const override;
};

}  // namespace dnnrepro
