#include "ops/add/add.hpp"

namespace dnnrepro {

Reference AddOp::reference(const Case& c, const Tensors& inputs, const Readbacks* /*readbacks*/) const {
  const AddParams p(c);
  Ints strides = inputs.at("bias").layout().strides();
  for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= p.bias_shape[axis] == 1 ? 0 : 1;
  const Tensor bias = inputs.at("bias").viewed_as(Layout(p.shape, strides));
  const auto fill = [p, bias, x = inputs.at("x")](int64_t first, std::span<double> values,
                                                  std::span<double> noise) {
    const DType compute = accumulator_of(p.dtype);
    const double roundoff = unit_roundoff(compute);
    const double largest = largest_finite(compute);
    x.read(first, values);
    bias.read(first, noise);
    for (size_t i = 0; i < values.size(); ++i) {
      const double added = p.alpha * noise[i];
      const double kept = p.beta == 0 ? 0 : p.beta * values[i];
      const double terms = std::abs(added) + std::abs(kept);
      // A product may overflow before the sum, and a kernel may skip a bias whose factor is 0.
      const bool is_open =
          (std::isfinite(terms) && terms > largest) || (p.alpha == 0 && !std::isfinite(noise[i]));
      values[i] = added + kept;
      noise[i] = is_open ? Expected::kUnknowable : std::isfinite(terms) ? roundoff * terms / 2 : 0;
    }
  };
  return {{"y", fill}};
}

}  // namespace dnnrepro
