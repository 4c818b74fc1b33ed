#include "ops/ctc/ctc.hpp"

namespace dnnrepro {

TorchBody CtcOp::torch(const Case& c) const {
  const CtcShape s(c);
  if (c.dtype() != DType::f32) return {.obstacle = "PyTorch gives cuDNN only f32 CTC losses"};
  if (c.params.contains("input_lengths"))
    return {.obstacle = "PyTorch uses its own CTC kernel unless every input has the full length"};
  if (s.longest_label > std::min<int64_t>(255, s.time))
    return {.obstacle = "PyTorch uses its own CTC kernel for a label longer than 255 or than the input"};
  if (!c.is("algo", "deterministic"))
    return {.obstacle = "PyTorch's ctc_loss always asks cuDNN for the deterministic algorithm"};
  if (!c.is("input", "logits")) return {.obstacle = "PyTorch always has cuDNN apply the softmax"};
  if (misuse(c))
    return {.obstacle = "a script cannot make a corrected PyTorch repeat this mistake: " + misuse(c).text};
  // zero_infinity also clears the gradient wherever the cost is 0, which would hide cuDNN's error there.
  const bool may_be_infeasible = 2 * s.longest_label - 1 > s.time;
  // The gradient is taken after log_softmax, whose own backward pass would cancel some of cuDNN's errors.
  TorchBody body{
      .forward = {"log_probs = x.log_softmax(2).requires_grad_()",
                  c.is("api", "host")
                      ? "targets = labels, input_lengths.tolist(), label_lengths.tolist()"
                      : "targets = [t.to(x.device) for t in (labels, input_lengths, label_lengths)]",
                  fmt::format(
                      R"(cost = torch.nn.functional.ctc_loss(log_probs, *targets, reduction="none"{}))",
                      may_be_infeasible ? ", zero_infinity=True" : "")},
      .outputs = {{"cost", "cost"}},
      .evidence = "aten::_cudnn_ctc_loss"};
  if (c.is("pass", "backward"))
    body.outputs.push_back({"dx", "torch.autograd.grad(cost.sum(), log_probs)[0]"});
  return body;
}

}  // namespace dnnrepro
