#include "model/plan/plan.hpp"

#include "ops/pool/pool.hpp"

namespace dnnrepro {

DNNREPRO_TYPE_NAME(cudnnPoolingDescriptor_t);

void PoolOp::plan(const Case& c, Plan& plan) const {
  using Mode = PoolParams::Mode;
  const PoolParams p(c);
  const auto x_desc = plan.tensor_descriptor("x_desc", p.dtype, p.x, p.strides_for(p.x));
  const auto y_desc = plan.tensor_descriptor("y_desc", p.dtype, p.y, p.strides_for(p.y));
  const auto mode = p.mode == Mode::max                 ? NAMED(CUDNN_POOLING_MAX)
                    : p.mode == Mode::max_deterministic ? NAMED(CUDNN_POOLING_MAX_DETERMINISTIC)
                    : p.mode == Mode::average           ? NAMED(CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING)
                                                        : NAMED(CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING);
  const auto pooling =
      plan.descriptor("pooling", CUDNN(cudnnCreatePoolingDescriptor), CUDNN(cudnnDestroyPoolingDescriptor));
  const auto window = plan.list<int>(p.window);
  const auto padding = plan.list<int>(p.padding);
  const auto stride = plan.list<int>(p.stride);
  plan.setup(CUDNN(cudnnSetPoolingNdDescriptor)(
      pooling, mode, p.propagates_nan ? NAMED(CUDNN_PROPAGATE_NAN) : NAMED(CUDNN_NOT_PROPAGATE_NAN),
      p.window.size(), window, padding, stride));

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
