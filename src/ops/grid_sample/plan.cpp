#include "model/plan/plan.hpp"

#include "ops/grid_sample/grid_sample.hpp"

namespace dnnrepro {

void GridSampleOp::plan(const Case& c, Plan& plan) const {
  const GridSampleParams p(c);
  const auto x_desc = plan.tensor_descriptor("x_desc", p.dtype, p.x, p.strides_for(p.x));
  const auto y_desc = plan.tensor_descriptor("y_desc", p.dtype, p.y, p.strides_for(p.y));
  const auto sampler = plan.descriptor("sampler", DESCRIPTOR(SpatialTransformer));
  plan.setup(CUDNN(cudnnSetSpatialTransformerNdDescriptor)(
      sampler, NAMED(CUDNN_SAMPLER_BILINEAR), data_type(p.dtype), p.y.size(), plan.list<int>(p.y)));

  const auto one = plan.scalar("one", accumulator_of(p.dtype), 1);
  const auto zero = plan.scalar("zero", accumulator_of(p.dtype), 0);
  const auto [x, grid, y] = plan.tensors_named("x", "grid", "y");
  plan.compute(Phase::forward, CUDNN(cudnnSpatialTfSamplerForward)(plan.handle(), sampler, one, x_desc, x,
                                                                   grid, zero, y_desc, y));
  if (!p.backward) return;
  const auto [dy, dx, dgrid] = plan.tensors_named("dy", "dx", "dgrid");
  plan.compute(Phase::backward,
               CUDNN(cudnnSpatialTfSamplerBackward)(plan.handle(), sampler, one, x_desc, x, zero, x_desc, dx,
                                                    one, y_desc, dy, grid, zero, dgrid));
}

}  // namespace dnnrepro
