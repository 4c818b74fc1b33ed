#include <algorithm>
#include <functional>
#include <vector>

#include "ops/pool/pool.hpp"
#include "ops/spatial_axes.hpp"

namespace dnnrepro {

Ints pooled_shape(const Ints& x, const Ints& window, const Ints& stride, const Ints& padding) {
  Ints y = x;
  for (size_t axis = 0; axis < window.size(); ++axis) {
    const int64_t slack = x[2 + axis] + 2 * padding[axis] - window[axis];
    y[2 + axis] = slack < 0 ? 0 : slack / stride[axis] + 1;
  }
  return y;
}

PoolParams::PoolParams(const Case& c)
    : ImageParams(c),
      x(c.integers("shape")),
      window(for_each_axis(c, "window")),
      stride(for_each_axis(c, "stride")),
      padding(for_each_axis(c, "padding")),
      y(pooled_shape(x, window, stride, padding)),
      mode(c.word("mode")),
      propagates_nan(c.is("nan", "propagate")) {}

bool PoolParams::windows_overlap() const { return !std::ranges::equal(window, stride, std::less_equal()); }

PoolOp::PoolOp()
    : Op("pool", "2-D or 3-D max or average pooling", {"backward", "forward"},
         {
             Param::sizes("shape", "N, C, then two or three more", 4, 5),
             per_spatial_axis("window", "the window's size", 1).defaults_to(int64_t{2}),
             per_spatial_axis("stride", "the step between windows, by default their size", 1)
                 .derived_by([](const Case& c) { return c.value("window"); }),
             per_spatial_axis("padding", "places added on each side", 0).defaults_to(int64_t{0}),
             Param::choice("mode", "cuDNN's mode; `average` counts the padding as zeros",
                           words_of(kPoolingModes))
                 .also_spelled(
                     {{"avg", "average"}, {"mean", "average"}, {"average_include_padding", "average"}}),
             Param::choice("nan", "whether a maximum passes a NaN on", words_of(kNanOptions)),
             Param::choice("layout", "how every tensor lies in memory", {"nchw", "nhwc"}),
         }) {}

void PoolOp::validate(const Case& c) const {
  require_one_for_each_axis(c, {"window", "stride", "padding"});
  const Ints y = PoolParams(c).y;
  if (contains(y, 0)) reject_key("window", "is larger than the padded input");
  if (std::ranges::max(y) > INT32_MAX) reject_key("padding", "makes the output too large for cuDNN's sizes");
}

std::vector<TensorSpec> PoolOp::tensors(const Case& c) const {
  const PoolParams p(c);
  return p.x_and_y(p.dense_layout(p.x), p.dense_layout(p.y));
}

Work PoolOp::work(const Case& c) const {
  const PoolParams p(c);
  const auto inputs = static_cast<double>(element_count(p.x));
  const auto outputs = static_cast<double>(element_count(p.y));
  double visits = outputs;
  for (size_t axis = 0; axis < p.window.size(); ++axis)
    visits *= static_cast<double>(std::min(p.window[axis], p.x[2 + axis]));
  return {0, 20 * visits + 200 * (inputs + outputs), 24 * inputs + 48 * outputs};
}

TorchBody PoolOp::torch(const Case& /*c*/) const {
  return {.obstacle = "PyTorch pools with its own kernels and never calls cudnnPoolingForward"};
}

bool PoolOp::deterministic(const Case& c, const Readbacks& /*readbacks*/) const {
  return !c.is("pass", "backward") || !c.is("mode", "max");
}

Misuse PoolOp::misuse(const Case& c) const {
  if (const Misuse general = Op::misuse(c)) return general;
  const PoolParams p(c);
  if (std::ranges::equal(p.padding, p.window, std::less())) return {};
  return {"a window that lies wholly in the padding has no documented value", {"y", "dx"}};
}

void PoolOp::repair(Case& c) const {
  const Ints shape = c.integers("shape");
  Ints window = for_each_axis(c, "window");
  Ints padding = for_each_axis(c, "padding");
  for (size_t axis = 0; axis < window.size(); ++axis) {
    padding[axis] = std::min(padding[axis], window[axis] - 1);
    window[axis] = std::min(window[axis], shape[2 + axis] + 2 * padding[axis]);
  }
  if (c.params.contains("stride")) c.params["stride"] = for_each_axis(c, "stride");
  c.params["window"] = window;
  c.params["padding"] = padding;
}

}  // namespace dnnrepro
