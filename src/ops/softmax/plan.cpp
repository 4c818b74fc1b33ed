#include "model/plan/plan.hpp"

#include "ops/softmax/softmax.hpp"

namespace dnnrepro {

void SoftmaxOp::plan(const Case& c, Plan& plan) const {
  const SoftmaxParams p(c);
  const Ints dims = padded_with_ones(p.shape, 4);
  const auto desc = plan.tensor_descriptor("x_desc", p.dtype, dims, p.strides_for(dims));
  const auto algo = constant_for(kSoftmaxAlgorithms, c.word("algo"));
  const auto mode = constant_for(kSoftmaxModes, c.word("mode"));
  const auto one = plan.scalar("one", accumulator_of(p.dtype), 1);
  const auto zero = plan.scalar("zero", accumulator_of(p.dtype), 0);
  const auto [x, y] = plan.tensors_named("x", "y");
  plan.compute(Phase::forward,
               CUDNN(cudnnSoftmaxForward)(plan.handle(), algo, mode, one, desc, x, zero, desc, y));
  if (!p.backward) return;
  const auto [dy, dx] = plan.tensors_named("dy", "dx");
  plan.compute(Phase::backward, CUDNN(cudnnSoftmaxBackward)(plan.handle(), algo, mode, one, desc, y, desc, dy,
                                                            zero, desc, dx));
}

}  // namespace dnnrepro
