#include "ops/add/add.hpp"

namespace dnnrepro {

AddParams::AddParams(const Case& c)
    : shape(c.integers("shape")),
      bias_shape(c.integers("bias")),
      dtype(c.dtype()),
      alpha(round_to(accumulator_of(dtype), c.real("alpha"))),
      beta(round_to(accumulator_of(dtype), c.real("beta"))),
      channels_last(c.is("layout", "nhwc")) {}

AddOp::AddOp()
    : Op("add", "adds a bias to a tensor in place, as cudnnAddTensor does", {"forward"},
         {
             Param::sizes("shape", "N, C, then up to three more", 2, 5),
             Param::integers(
                 "bias",
                 "the bias's shape, each size as in `shape` or 1; by default one number for each channel", 1)
                 .of_length(2, 5)
                 .naming()
                 .derived_by([](const Case& c) {
                   const Ints shape = c.integers("shape");
                   return padded_with_ones({1, shape.size() > 1 ? shape[1] : 1}, shape.size());
                 }),
             Param::real("alpha", "multiplies the bias", 1, -FLT_MAX, FLT_MAX),
             Param::real("beta", "multiplies x, which is not read if this is 0", 1, -FLT_MAX, FLT_MAX),
             Param::choice("layout", "how every tensor lies in memory", {"nchw", "nhwc"}),
         }) {}

void AddOp::validate(const Case& c) const {
  const AddParams p(c);
  element_count(p.shape);  // refuses sizes that would overflow
  const auto broadcasts = [](int64_t own, int64_t full) { return own == 1 || own == full; };
  if (!std::ranges::equal(p.bias_shape, p.shape, broadcasts))
    reject_key("bias", "[{}] does not broadcast to the shape, [{}]", join(p.bias_shape), join(p.shape));
}

std::vector<TensorSpec> AddOp::tensors(const Case& c) const {
  const AddParams p(c);
  const Layout layout(p.shape, p.strides_for(p.shape));
  return {input_spec("x", p.dtype, layout),
          input_spec("bias", p.dtype, Layout(p.bias_shape, p.strides_for(p.bias_shape))),
          output_spec("y", p.dtype, layout, "x")};
}

Work AddOp::work(const Case& c) const {
  return {0, 20 * static_cast<double>(element_count(c.integers("shape")))};
}

TorchBody AddOp::torch(const Case& /*c*/) const {
  return {.obstacle = "PyTorch adds with its own kernels and never calls cudnnAddTensor"};
}

void AddOp::repair(Case& c) const {
  if (!c.params.contains("bias")) return;
  const Ints shape = c.integers("shape");
  Ints bias = c.integers("bias");
  bias.resize(shape.size(), 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) bias[axis] = bias[axis] == 1 ? 1 : shape[axis];
  c.params["bias"] = bias;
}

}  // namespace dnnrepro
