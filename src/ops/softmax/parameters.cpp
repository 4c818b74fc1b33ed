#include <vector>

#include "ops/softmax/softmax.hpp"

namespace dnnrepro {

SoftmaxParams::SoftmaxParams(const Case& c)
    : ImageParams(c),
      shape(c.integers("shape")),
      is_log(c.is("algo", "log")),
      is_fast(c.is("algo", "fast")),
      length(c.is("mode", "channel") ? shape[1] : element_count(shape) / shape[0]),
      positions(element_count(shape) / shape[0] / length) {}

SoftmaxOp::SoftmaxOp()
    : Op("softmax", "softmax or its logarithm, over channels or whole samples", {"backward", "forward"},
         {
             Param::sizes("shape", "N, C, then up to three more", 2, 5),
             Param::choice("algo", "`fast` does not subtract the maximum first, and `log` gives logarithms",
                           words_of(kSoftmaxAlgorithms)),
             Param::choice("mode", "`channel` normalises over C, and `instance` over all but N",
                           words_of(kSoftmaxModes)),
             Param::choice("layout", "how every tensor lies in memory", {"nchw", "nhwc"}),
         }) {}

std::vector<TensorSpec> SoftmaxOp::tensors(const Case& c) const {
  const SoftmaxParams p(c);
  return p.x_and_y(p.dense_layout(p.shape), p.dense_layout(p.shape));
}

Work SoftmaxOp::work(const Case& c) const {
  const SoftmaxParams p(c);
  const auto elements = static_cast<double>(element_count(p.shape));
  return {0, 100 * elements + 200 * static_cast<double>(p.rows()),
          48 * elements + 32 * static_cast<double>(p.length)};
}

TorchBody SoftmaxOp::torch(const Case& /*c*/) const {
  return {.obstacle = "PyTorch computes softmax with its own kernels and never calls cudnnSoftmaxForward"};
}

}  // namespace dnnrepro
