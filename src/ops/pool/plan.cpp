#include "model/plan/plan.hpp"

#include "ops/pool/pool.hpp"

namespace dnnrepro {

void PoolOp::plan(const Case& c, Plan& plan) const {
  const PoolParams p(c);
  const auto x_desc = plan.tensor_descriptor("x_desc", p.dtype, p.x, p.strides_for(p.x));
  const auto y_desc = plan.tensor_descriptor("y_desc", p.dtype, p.y, p.strides_for(p.y));
  const auto pooling = plan.descriptor("pooling", DESCRIPTOR(Pooling));
  plan.setup(CUDNN(cudnnSetPoolingNdDescriptor)(
      pooling, constant_for(kPoolingModes, p.mode), constant_for(kNanOptions, c.word("nan")), p.window.size(),
      plan.list<int>(p.window), plan.list<int>(p.padding), plan.list<int>(p.stride)));

  const auto one = plan.scalar("one", accumulator_of(p.dtype), 1);
  const auto zero = plan.scalar("zero", accumulator_of(p.dtype), 0);
  const auto [x, y] = plan.tensors_named("x", "y");
  plan.compute(Phase::forward,
               CUDNN(cudnnPoolingForward)(plan.handle(), pooling, one, x_desc, x, zero, y_desc, y));
  if (!p.backward) return;
  const auto [dy, dx] = plan.tensors_named("dy", "dx");
  plan.compute(Phase::backward, CUDNN(cudnnPoolingBackward)(plan.handle(), pooling, one, y_desc, y, y_desc,
                                                            dy, x_desc, x, zero, x_desc, dx));
}

}  // namespace dnnrepro
