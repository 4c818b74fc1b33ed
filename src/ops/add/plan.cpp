#include "model/plan/plan.hpp"

#include "ops/add/add.hpp"

namespace dnnrepro {

void AddOp::plan(const Case& c, Plan& plan) const {
  const AddParams p(c);
  const auto describe = [&](const char* name, const Ints& shape) {
    const Ints dims = padded_with_ones(shape, 4);
    return plan.tensor_descriptor(name, p.dtype, dims, p.strides_for(dims));
  };
  const auto bias_desc = describe("bias_desc", p.bias_shape);
  const auto x_desc = describe("x_desc", p.shape);
  const auto alpha = plan.scalar("alpha", accumulator_of(p.dtype), p.alpha);
  const auto beta = plan.scalar("beta", accumulator_of(p.dtype), p.beta);
  const auto [bias, x] = plan.tensors_named("bias", "x");
  plan.compute(Phase::forward, CUDNN(cudnnAddTensor)(plan.handle(), alpha, bias_desc, bias, beta, x_desc, x));
}

}  // namespace dnnrepro
