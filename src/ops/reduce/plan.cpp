#include "model/plan/plan.hpp"
#include "ops/reduce/reduce.hpp"

namespace dnnrepro {

void ReduceOp::plan(const Case& c, Plan& plan) const {
  const ReduceShape s(c);
  const size_t rank = c.flag("pad_rank") ? 4 : 0;
  const Ints y_shape = padded_with_ones(s.output, rank);
  const auto x_desc = plan.tensor_descriptor("x_desc", c.dtype(), padded_with_ones(s.input, rank),
                                             padded_with_ones(s.strides, rank));
  const auto y_desc = plan.tensor_descriptor("y_desc", c.dtype(), y_shape, dense_strides(y_shape));
  const DType accumulator = accumulator_of(c.dtype());
  const auto reduce = plan.descriptor("reduce", DESCRIPTOR(ReduceTensor));
  plan.setup(
      CUDNN(cudnnSetReduceTensorDescriptor)(reduce, constant_for(kReductions, c.word("function")),
                                            data_type(accumulator), constant_for(kNanOptions, c.word("nan")),
                                            c.flag("indices") ? NAMED(CUDNN_REDUCE_TENSOR_FLATTENED_INDICES)
                                                              : NAMED(CUDNN_REDUCE_TENSOR_NO_INDICES),
                                            NAMED(CUDNN_32BIT_INDICES)));
  const auto bytes = plan.variable<size_t>("workspace_bytes");
  plan.setup(CUDNN(cudnnGetReductionWorkspaceSize)(plan.handle(), reduce, x_desc, y_desc, bytes.address()));

  const auto workspace = plan.buffer("workspace", Allocate::Content::scratch, bytes);
  const auto [x, y, indices] = plan.tensors_named("x", "y", "indices");
  const auto alpha = plan.scalar("alpha", accumulator, c.real("alpha"));
  const auto beta = plan.scalar("beta", accumulator, c.real("beta"));
  const int64_t index_bytes = c.flag("indices") ? element_count(s.output) * size_of(DType::i32) : 0;
  plan.compute(Phase::forward, CUDNN(cudnnReduceTensor)(plan.handle(), reduce, indices, index_bytes,
                                                        workspace, bytes, alpha, x_desc, x, beta, y_desc, y));
}

}  // namespace dnnrepro
