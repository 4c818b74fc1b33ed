#include "ops/batchnorm/batchnorm.hpp"

namespace dnnrepro {

BatchNormShape::BatchNormShape(const Case& c)
    : ImageParams(c),
      shape(c.integers("shape")),
      parameter_shape(shape.begin() + 1, c.is("mode", "per_activation") ? shape.end() : shape.begin() + 2),
      batch(shape[0]),
      features(element_count(parameter_shape)),
      positions(element_count(shape) / batch / features) {}

Ints BatchNormShape::parameter_dims() const {
  Ints dims{1};
  append(dims, parameter_shape);
  return dims;
}

BatchNormOp::BatchNormOp()
    : Op("batchnorm", "batch normalisation", {"backward", "forward", "inference"},
         {
             Param::sizes("shape", "N, C, then up to three more", 2, 5),
             Param::choice("layout", "how x lies in memory", {"nchw", "nhwc"}),
             Param::choice("mode", "cuDNN's mode; `per_activation` keeps statistics for each position",
                           words_of(kBatchNormModes))
                 .also_spelled({{"spatial_persistent", "persistent"}}),
             Param::real("epsilon", "added to the variance", 1e-5, 0),
             Param::real("momentum", "the new batch's share in the running statistics", 0.1, 0, 1),
             Param::choice("api", "`ex` uses the calls that take a workspace", {"ex", "plain"}),
             Param::choice("fuse", "what follows in the same call; `add_relu` adds `z` first",
                           words_of(kBatchNormFusions)),
             Param::flag("pad_rank", "pads the shape to four dimensions with trailing ones", true),
         }) {}

void BatchNormOp::validate(const Case& c) const {
  if (!c.is("fuse", "none") && (c.is("api", "plain") || c.is("pass", "inference"))) {
    reject_key("fuse", "only the training calls of `api: ex` can fuse");
  }
}

std::vector<TensorSpec> BatchNormOp::tensors(const Case& c) const {
  const BatchNormShape s(c);
  const DType type = c.dtype();
  const DType wide = accumulator_of(type);
  const Layout activations = s.dense_layout(s.shape);
  const Ints strides = s.strides_for(s.parameter_dims());
  const Layout parameters(s.parameter_shape, Ints(strides.begin() + 1, strides.end()));
  const bool adds = c.is("fuse", "add_relu");

  std::vector specs{input_spec("x", type, activations)};
  if (adds) specs.push_back(input_spec("z", type, activations));
  for (const char* name : {"scale", "bias", "running_mean", "running_var"})
    specs.push_back(input_spec(name, wide, parameters, Data::uniform(0.5, 1.5)));
  if (s.backward) specs.push_back(input_spec("dy", type, activations));
  specs.push_back(output_spec("y", type, activations));
  if (c.is("pass", "inference")) return specs;
  specs.push_back(output_spec("new_running_mean", wide, parameters, "running_mean"));
  specs.push_back(output_spec("new_running_var", wide, parameters, "running_var"));
  for (const char* name : {"saved_mean", "saved_inv_std"})
    specs.push_back(output_spec(name, wide, parameters));
  if (!s.backward) return specs;
  specs.push_back(output_spec("dx", type, activations));
  if (adds) specs.push_back(output_spec("dz", type, activations));
  for (const char* name : {"dscale", "dbias"}) specs.push_back(output_spec(name, wide, parameters));
  return specs;
}

Work BatchNormOp::work(const Case& c) const {
  const BatchNormShape s(c);
  return {0, 40 * static_cast<double>(element_count(s.shape)), 256 * static_cast<double>(s.features)};
}

std::vector<Requirement> BatchNormOp::requirements(const Case& c) const {
  std::vector<Requirement> needs = Op::requirements(c);
  // No document says when bf16 came; this is the oldest release in which it was seen to work.
  if (c.dtype() == DType::bf16) needs.push_back({"batch norm in bf16", 80, {9, 14, 0}});
  if (!c.is("fuse", "none")) needs.push_back({"fused batch norm", 60});
  return needs;
}

Misuse BatchNormOp::misuse(const Case& c) const {
  if (!c.flag("pad_rank") && c.integers("shape").size() < 4)
    return {"batch norm takes tensors of four or five dimensions"};
  return Op::misuse(c);
}

void BatchNormOp::repair(Case& c) const {
  if (c.is("api", "plain") || c.is("pass", "inference")) c.params.erase("fuse");
}

}  // namespace dnnrepro
