#include "model/plan/plan.hpp"

#include "ops/softmax/softmax.hpp"

namespace dnnrepro {

void SoftmaxOp::plan(const Case& c, Plan& plan) const {
  using Algo = SoftmaxParams::Algo;
  const SoftmaxParams p(c);
  const Ints dims = padded_with_ones(p.shape, 4);
  const auto desc = plan.tensor_descriptor("x_desc", p.dtype, dims, p.strides_for(dims));
  const auto algo = p.algo == Algo::log    ? NAMED(CUDNN_SOFTMAX_LOG)
                    : p.algo == Algo::fast ? NAMED(CUDNN_SOFTMAX_FAST)
                                           : NAMED(CUDNN_SOFTMAX_ACCURATE);
  const auto mode = p.per_channel ? NAMED(CUDNN_SOFTMAX_MODE_CHANNEL) : NAMED(CUDNN_SOFTMAX_MODE_INSTANCE);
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
