#include "model/plan/plan.hpp"
#include "ops/ctc/ctc.hpp"

namespace dnnrepro {

void CtcOp::plan(const Case& c, Plan& plan) const {
  const CtcShape s(c);
  const Ints dims{s.time, s.batch, s.classes};
  const auto x_desc = plan.tensor_descriptor("x_desc", c.dtype(), dims, dense_strides(dims));
  const auto ctc = plan.descriptor("ctc", DESCRIPTOR(CTCLoss));
  plan.setup(CUDNN(cudnnSetCTCLossDescriptor_v8)(
      ctc, data_type(accumulator_of(c.dtype())), constant_for(kCtcInputs, c.word("input")),
      c.is("infeasible", "zero") ? NAMED(CUDNN_NOT_PROPAGATE_NAN) : NAMED(CUDNN_PROPAGATE_NAN),
      c.integer("max_label_length")));
  const auto algo = constant_for(kCtcAlgorithms, c.word("algo"));
  const bool backward = c.is("pass", "backward");
  const bool host_api = c.is("api", "host");

  const auto labels = plan.integer_tensor("labels", host_api);
  const auto label_lengths = plan.integer_tensor("label_lengths", c.is("lengths_in", "host"));
  const auto input_lengths = plan.integer_tensor("input_lengths", c.is("lengths_in", "host"));
  const auto dx_desc = backward ? Arg<cudnnTensorDescriptor_t>(x_desc) : nullptr;
  const auto bytes = plan.variable<size_t>("workspace_bytes");
  plan.setup(host_api
                 ? CUDNN(cudnnGetCTCLossWorkspaceSize)(plan.handle(), x_desc, dx_desc, labels, label_lengths,
                                                       input_lengths, algo, ctc, bytes.address())
                 : CUDNN(cudnnGetCTCLossWorkspaceSize_v8)(plan.handle(), algo, ctc, x_desc, dx_desc,
                                                          bytes.address()));

  const auto workspace = plan.buffer("workspace", Allocate::Content::scratch, bytes);
  const auto [x, cost, dx] = plan.tensors_named("x", "cost", "dx");
  // One call gives both the cost and the gradient.
  plan.compute(Phase::forward,
               host_api ? CUDNN(cudnnCTCLoss)(plan.handle(), x_desc, x, labels, label_lengths, input_lengths,
                                              cost, dx_desc, dx, algo, ctc, workspace, bytes)
                        : CUDNN(cudnnCTCLoss_v8)(plan.handle(), algo, ctc, x_desc, x, labels, label_lengths,
                                                 input_lengths, cost, dx_desc, dx, bytes, workspace));
}

}  // namespace dnnrepro
