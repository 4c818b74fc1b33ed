#include "ops/conv/conv.hpp"
#include "reference/graph/builder.hpp"

namespace dnnrepro {
namespace {

// cuDNN has no 1-D convolution, so the frameworks add an axis of size 1.
Ints at_least_2d(Ints values, size_t leading, int64_t filler) {
  if (values.size() == leading + 1) values.insert(values.end() - 1, filler);
  return values;
}

Graph convolution_graph(const Case& c, const ConvShape& s, const std::string& output) {
  GraphBuilder g;
  GraphBuilder::Ports ports;
  for (const auto& [tensor, port] : {std::pair{"x", "x"}, {"weight", "weight"}, {"y", "dy"}}) {
    const bool written = output.ends_with(tensor);
    const Layout layout = s.layout_of(tensor);
    ports[written ? "out" : port] =
        g.add({.name = written ? output : port,
               .role = written ? GraphTensor::Role::output : GraphTensor::Role::input,
               .type = c.dtype(),
               .shape = at_least_2d(layout.shape(), 2, 1),
               .strides = at_least_2d(layout.strides(), 2, layout.strides().back() * layout.shape().back()),
               .alignment = 32});
  }
  g.node(output == "y" ? "conv" : "conv_" + output, ports,
         {{"compute", c.value("compute")},
          {"padding", at_least_2d(s.padding, 0, 0)},
          {"stride", at_least_2d(s.stride, 0, 1)},
          {"dilation", at_least_2d(s.dilation, 0, 1)}});
  g.graph().nodes[0].set("post_padding", at_least_2d(s.post_padding, 0, 0));
  return std::move(g.graph());
}

}  // namespace

std::vector<GraphCall> ConvOp::graphs(const Case& c) const {
  const ConvShape s(c);
  EngineChoice choice = engine_choice(c);
  choice.tensor_cores = c.dtype() != DType::f32 || !c.is("math", "fma");
  std::vector<GraphCall> calls;
  for (const std::string& output : s.outputs)
    calls.push_back(
        {output, convolution_graph(c, s, output), choice, output == "y" ? Phase::forward : Phase::backward});
  return calls;
}

std::vector<Case> ConvOp::variants(const Case& c, const Readbacks& readbacks) const {
  std::vector<Case> cases;
  for (const std::string& output : tries_many_engines(c) ? ConvShape(c).outputs : Strings()) {
    for (Case& pinned : with_each_engine(c, readbacks, output, fmt::format("{}/{}", c.id, output))) {
      pinned.params["only"] = output;
      forget_absent_tensors(pinned);
      normalise(pinned);
      cases.push_back(std::move(pinned));
    }
  }
  return cases;
}

}  // namespace dnnrepro
