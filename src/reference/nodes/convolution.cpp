#include "reference/nodes/convolution.hpp"
#include "reference/nodes/declare.hpp"
#include "reference/nodes/dot_product.hpp"

namespace dnnrepro {
namespace {

NodeDeclaration convolution(const char* name, const Backend::Kind& descriptor, std::vector<Port> ports,
                            const Backend::Attribute& part, const Backend::Attribute& alpha,
                            const Backend::Attribute& beta) {
  static const Enumeration kModes{
      NAMED(CUDNN_TYPE_CONVOLUTION_MODE),
      {{"correlation", NAMED(CUDNN_CROSS_CORRELATION)}, {"flipped", NAMED(CUDNN_CONVOLUTION)}}};
  return {name,
          descriptor,
          NodeKind::Part{NAMED(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR), part, ATTR(CONVOLUTION_SPATIAL_DIMS)},
          std::move(ports),
          {compute(ATTR(CONVOLUTION_COMP_TYPE), "mathPrec", "computeType dataType"),
           {"mode", kWord, kPart, ATTR(CONVOLUTION_CONV_MODE), "mode", "mode", "correlation", &kModes},
           per_axis("padding", ATTR(CONVOLUTION_PRE_PADDINGS), "pad pad_lower", "lowerPadA padA", int64_t{0}),
           per_axis("post_padding", ATTR(CONVOLUTION_POST_PADDINGS), "pad pad_upper", "upperPadA padA",
                    int64_t{0}),
           per_axis("dilation", ATTR(CONVOLUTION_DILATIONS), "dilation", "dilationA", int64_t{1}),
           per_axis("stride", ATTR(CONVOLUTION_FILTER_STRIDES), "stride", "strideA", int64_t{1}),
           scaling("alpha", alpha, "alpha", 1, true),
           scaling("beta", beta, "beta", 0, true)},
          {{"groupCount", ""}}};  // the shapes say the same
}

Ints convolved_shape(const Node& node, const GraphTensor& x, const GraphTensor& weight) {
  require_same_rank(x, weight);
  if (x.shape.size() < 3 || x.shape.size() > 5) reject("{} needs one to three spatial axes", described(x));
  if (x.shape[1] % weight.shape[1] != 0 || weight.shape[0] % (x.shape[1] / weight.shape[1]) != 0)
    reject("the channels of {} and {} make no whole number of groups", described(x), described(weight));
  Ints shape = window_positions(node, x.shape, {weight.shape.begin() + 2, weight.shape.end()});
  shape.insert(shape.begin(), {x.shape[0], weight.shape[0]});
  return shape;
}

class ConvolutionKind : public NodeKind {
 public:
  using NodeKind::NodeKind;

  Ints shape(const Graph& graph, const Node& node, const std::string& /*port*/) const override {
    return node.has("dy") ? Ints() : convolved_shape(node, graph[node["x"]], graph[node["weight"]]);
  }

  void check(const Graph& graph, const Node& node) const override {
    if (node.has("dy")) require_shape(graph[node["dy"]], shape_of_dy(graph, node));
  }

  std::string lack(const Graph& /*graph*/, const Node& node) const override {
    return node.real("beta") != 0 ? "that adds to its output" : "";
  }

  MadeComputation computation(const NodeContext& context) const override {
    return convolution_computation(context);
  }

  Cost cost(const Graph& graph, const Node& node) const override {
    const GraphTensor& weight = at_port_or_out(graph, node, "weight");
    const int64_t per_output = weight.count() / weight.shape[0];
    const double products =
        static_cast<double>(at_port_or_out(graph, node, "dy").count()) * static_cast<double>(per_output);
    const GraphTensor& left = graph[node.inputs()[0]];
    const GraphTensor& right = graph[node.inputs()[1]];
    // Unless both operands are in memory in one type, both are widened, by way of a copy. Small ones are
    // repacked as floats, which take a quarter of a kept element's memory.
    const double copies = computed_elements(graph, node) > 0 || left.type != right.type    ? 2
                          : std::max(left.count(), right.count()) <= kMostRepackedElements ? 0.25
                                                                                           : 0;
    // With a stride, some elements of dx have more terms than the average one.
    const double terms = node.is("conv_dx") ? static_cast<double>(weight.count()) /
                                                  static_cast<double>(graph[node["out"]].shape[1])
                                            : products / static_cast<double>(graph[node["out"]].count());
    return {terms, products, copies * static_cast<double>(left.count() + right.count())};
  }

  int64_t axis_meaning(const Graph& /*graph*/, const Node& node, const std::string& port,
                       int64_t axis) const override {
    const std::string role = port != "out"        ? port
                             : node.is("conv")    ? "dy"
                             : node.is("conv_dx") ? "x"
                                                  : "weight";
    if (role == "weight") return axis == 0 ? 1 : axis == 1 ? kSummedAxis : kOtherAxis + axis;
    return role == "x" && axis == 1 ? kSummedAxis : axis;
  }

  Ints shape_of_dy(const Graph& graph, const Node& node) const override {
    return node.has("dy") ? convolved_shape(node, at_port_or_out(graph, node, "x"),
                                            at_port_or_out(graph, node, "weight"))
                          : Ints();
  }
};

}  // namespace

Kinds convolution_kinds() {
  return {std::make_shared<ConvolutionKind>(convolution(
              "conv", NAMED(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR),
              {{"x", kIn, ATTR(OPERATION_CONVOLUTION_FORWARD_X), "X", "xDesc"},
               {"weight", kIn, ATTR(OPERATION_CONVOLUTION_FORWARD_W), "W", "wDesc"},
               {"out", kOut, ATTR(OPERATION_CONVOLUTION_FORWARD_Y), "Y", "yDesc"}},
              ATTR(OPERATION_CONVOLUTION_FORWARD_CONV_DESC), ATTR(OPERATION_CONVOLUTION_FORWARD_ALPHA),
              ATTR(OPERATION_CONVOLUTION_FORWARD_BETA))),
          std::make_shared<ConvolutionKind>(convolution(
              "conv_dx", NAMED(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR),
              {{"dy", kIn, ATTR(OPERATION_CONVOLUTION_BWD_DATA_DY), "dY", "dyDesc"},
               {"weight", kIn, ATTR(OPERATION_CONVOLUTION_BWD_DATA_W), "W", "wDesc"},
               {"out", kOut, ATTR(OPERATION_CONVOLUTION_BWD_DATA_DX), "dX", "dxDesc"}},
              ATTR(OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC), ATTR(OPERATION_CONVOLUTION_BWD_DATA_ALPHA),
              ATTR(OPERATION_CONVOLUTION_BWD_DATA_BETA))),
          std::make_shared<ConvolutionKind>(convolution(
              "conv_dweight", NAMED(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR),
              {{"x", kIn, ATTR(OPERATION_CONVOLUTION_BWD_FILTER_X), "X", "xDesc"},
               {"dy", kIn, ATTR(OPERATION_CONVOLUTION_BWD_FILTER_DY), "dY", "dyDesc"},
               {"out", kOut, ATTR(OPERATION_CONVOLUTION_BWD_FILTER_DW), "dW", "dwDesc"}},
              ATTR(OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC), ATTR(OPERATION_CONVOLUTION_BWD_FILTER_ALPHA),
              ATTR(OPERATION_CONVOLUTION_BWD_FILTER_BETA)))};
}

}  // namespace dnnrepro
