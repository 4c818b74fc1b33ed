// A graph's nodes as calls of cudnn-frontend's Python API.
#include "ops/graph_based.hpp"

namespace dnnrepro {
namespace {

// The modes that have one name in a case and in that API.
const Strings kPlainPointwise{"abs",  "add",      "ceil",    "cos", "div",  "erf", "exp", "floor",
                              "gelu", "identity", "log",     "max", "min",  "mul", "neg", "pow",
                              "relu", "rsqrt",    "sigmoid", "sin", "sqrt", "sub", "tan", "tanh"};

using NameOf = std::function<std::string(const std::string& port)>;

std::string convolution_call(const Graph& graph, const Node& node, const NameOf& at) {
  if (node.word("mode") != "correlation" || node.real("alpha") != 1 || node.real("beta") != 0) return {};
  const auto axes = [&](const char* key) {
    return join(node.per_axis(key, graph[node["out"]].shape.size() - 2));
  };
  const std::string start = node.is("conv") ? fmt::format("conv_fprop({}, {}", at("x"), at("weight"))
                            : node.is("conv_dx")
                                ? fmt::format("conv_dgrad({}, {}", at("dy"), at("weight"))
                                : fmt::format("conv_wgrad(image={}, loss={}", at("x"), at("dy"));
  return fmt::format("{}, pre_padding=[{}], post_padding=[{}], stride=[{}], dilation=[{}])", start,
                     axes("padding"), axes("post_padding"), axes("stride"), axes("dilation"));
}

std::string pointwise_call(const Node& node, const NameOf& at) {
  Strings arguments{at("a")};
  if (node.has("b")) arguments.push_back(at("b"));
  for (const auto& [name, value] : node.settings) {
    if (name == "mode" || name == "compute") continue;
    if (!node.is("relu") || !contains(Strings{"slope", "lower_clip", "upper_clip"}, name)) return {};
    arguments.push_back(
        fmt::format("{}={}", name == "slope" ? "negative_slope" : name, real_text(node.real(name))));
  }
  return fmt::format("{}({})", node.label(), join(arguments));
}

// Empty for a node that is not written here.
std::string frontend_call(const Graph& graph, const Node& node, const NameOf& at) {
  if (node.kind->name.starts_with("conv")) return convolution_call(graph, node, at);
  if (node.is("matmul") && node.ports.size() == 3) return fmt::format("matmul({}, {})", at("a"), at("b"));
  return node.is("pointwise") && contains(kPlainPointwise, node.label()) ? pointwise_call(node, at) : "";
}

}  // namespace

FrontendBody GraphBasedOp::frontend(const Case& c) const {
  FrontendBody body{.prefix = c.tree("nodes") != nullptr ? "t_" : ""};
  for (const GraphCall& call : graphs(c)) {
    FrontendGraph& made = body.graphs.emplace_back(FrontendGraph{call.name, call.engine});
    for (const GraphTensor& tensor : call.graph.tensors) {
      if (tensor.in_memory()) made.tensors.push_back(tensor);
      const bool is_plain = tensor.in_memory()
                                ? tensor.buffer.empty()
                                : tensor.role == GraphTensor::Role::passing && tensor.type == DType::f32;
      if (!is_plain || tensor.name.ends_with('_'))
        body.obstacle = fmt::format("the script cannot spell the tensor {}", tensor.name);
    }
    for (const Node& node : call.graph.nodes) {
      const NameOf at = [&](const std::string& port) { return body.prefix + node[port] + "_"; };
      const std::string text = node.compute_type() == DType::f32 ? frontend_call(call.graph, node, at) : "";
      if (text.empty())
        return {.obstacle = fmt::format("the script cannot spell this {} node", node.label())};
      made.lines.push_back(fmt::format("{} = graph.{}", at("out"), text));
    }
  }
  return body;
}

}  // namespace dnnrepro
