#include "reference/graph/expand.hpp"

#include "reference/graph/builder.hpp"
#include "reference/graph/shapes.hpp"

namespace dnnrepro {
namespace {

using Name = GraphBuilder::Name;

class Expander {
 public:
  explicit Expander(const Graph& graph) : g_(Graph{graph.tensors}) {}

  Graph& graph() { return g_.graph(); }

  void add(const Node& node) {
    if (node.is("norm")) return norm(node);
    if (node.is("norm_backward")) return norm_backward(node);
    if (node.is("attention")) return attention(node);
    if (node.is("reduce")) return reduction(node);
    if (node.is("statistics")) {
      give(node, "out", reduce("sum", node["x"], shape_of(node["out"])));
      return give(node, "squares", reduce("sum", mul(node["x"], node["x"]), shape_of(node["squares"])));
    }
    graph().nodes.push_back(node);
  }

 private:
  Ints shape_of(const Name& name) { return graph()[name].shape; }
  Name mul(const Name& a, const Name& b) { return g_.pointwise("mul", a, b); }
  Name plus(const Name& a, const Name& b) { return g_.pointwise("add", a, b); }
  Name minus(const Name& a, const Name& b) { return g_.pointwise("sub", a, b); }
  Name constant(double value, const Name& like) {
    return g_.constant(value, shape_of(like).size(), DType::f64);
  }
  static Name optional(const Node& node, const std::string& port) { return node.has(port) ? node[port] : ""; }

  void give(const Node& node, const std::string& port, const Name& result) {
    if (node.has(port)) g_.node("pointwise", {{"a", result}, {"out", node[port]}}, {{"mode", "identity"}});
  }

  // Rows are reduced first, so that no tile has to hold all of a large tensor.
  void reduction(Node node) {
    Ints rows = shape_of(node["x"]);
    const Ints wanted = shape_of(node["out"]);
    if (std::exchange(rows.back(), wanted.back()) != wanted.back() && rows != wanted)
      node.ports["x"] = g_.node("reduce", {{"x", node["x"]}}, node.settings, rows);
    graph().nodes.push_back(std::move(node));
  }

  Name reduce(const std::string& mode, const Name& x, const Ints& shape) {
    Name out = g_.reduce(mode, x, shape);
    Node whole = std::move(graph().nodes.back());
    graph().nodes.pop_back();
    reduction(std::move(whole));
    return out;
  }

  Ints statistics_shape(Node node) {
    node.kind = &node_kind("norm");
    node.ports["mean"] = "mean";
    return implied_output(graph(), node, "mean").shape;
  }

  // The variance is taken as a mean of squares less the mean's square, the noisier of the ways that a kernel
  // has.
  void norm(const Node& node) {
    const Name& x = node["x"];
    const Ints each = statistics_shape(node);
    const bool centres = node.word("mode") != "rms";
    const Name mean = centres ? reduce("mean", x, each) : constant(0, x);
    const Name squares = reduce("mean", mul(x, x), each);
    const Name variance = centres ? minus(squares, mul(mean, mean)) : squares;
    const Name inv_std = g_.pointwise("rsqrt", plus(variance, node["epsilon"]));
    const Name scaled = mul(mul(centres ? minus(x, mean) : x, inv_std), node["scale"]);
    give(node, "out", node.has("bias") ? plus(scaled, node["bias"]) : scaled);
    if (centres) give(node, "mean", mean);
    give(node, "inv_std", inv_std);
    const auto blend = [&](const std::string& port, const Name& fresh) {
      if (node.has("new_" + port))
        give(node, "new_" + port, plus(node[port], mul(minus(fresh, node[port]), node["momentum"])));
    };
    const double members = static_cast<double>(graph()[x].count()) / static_cast<double>(element_count(each));
    blend("running_mean", mean);
    blend("running_var", mul(variance, constant(members / (members - 1), x)));
  }

  void norm_backward(const Node& node) {
    const Name& x = node["x"];
    const Ints each = statistics_shape(node);
    const bool centres = node.word("mode") != "rms";
    const Name normalised = mul(centres ? minus(x, node["mean"]) : x, node["inv_std"]);
    const Name pushed = mul(node["dy"], node["scale"]);
    const Name tilted = minus(pushed, mul(normalised, reduce("mean", mul(pushed, normalised), each)));
    give(node, "out", mul(centres ? minus(tilted, reduce("mean", pushed, each)) : tilted, node["inv_std"]));
    give(node, "dscale", reduce("sum", mul(node["dy"], normalised), shape_of(node["scale"])));
    give(node, "dbias", reduce("sum", node["dy"], shape_of(node["scale"])));
  }

  void attention(const Node& node) {
    const Name rows = optional(node, "q_lengths");
    const Name keys = optional(node, "kv_lengths");
    Name scores = g_.node(
        "matmul", {{"a", node["q"]}, {"b", g_.transpose(node["k"])}, {"rows", rows}, {"columns", keys}});
    if (node.has("scale")) scores = mul(scores, node["scale"]);
    if (!keys.empty())
      scores =
          g_.select(g_.pointwise("cmp_lt", g_.index(scores, 3), keys), scores, constant(-INFINITY, scores));
    const Name top = g_.reduce_last("max", scores);
    const Name weights = g_.pointwise("exp", minus(scores, top));
    const Name total = g_.reduce_last("sum", weights);
    give(node, "stats", plus(top, g_.pointwise("log", total)));
    give(
        node, "out",
        g_.node(
            "matmul",
            {{"a", g_.pointwise("div", weights, total)}, {"b", node["v"]}, {"rows", rows}, {"depth", keys}}));
  }

  GraphBuilder g_;
};

std::string lack_in_norm(const Node& node) {
  const std::string mode = node.word("mode");
  if (mode == "group") return "in group mode";
  if (node.is("norm_backward"))
    return node.has("inv_std") && (mode == "rms" || node.has("mean")) ? "" : "without its statistics";
  if (mode == "batch" && node.word("phase") == "inference") return "of a batch in inference";
  return !node.has("epsilon")                ? "without epsilon"
         : mode == "rms" && node.has("mean") ? "in RMS mode with a mean"
                                             : "";
}

// The interpreter visits each place of a window, so this keeps its work in proportion to the tensor.
bool dwarfs_its_input(const Graph& graph, const Node& node) {
  constexpr double kMostPlacesPerElement = 4096;
  const Ints& x = graph[node[node.has("x") ? "x" : "out"]].shape;
  const Ints window = node.per_axis("window", x.size() - 2);
  double ratio = 1;
  for (size_t axis = 0; axis < window.size(); ++axis)
    ratio *= static_cast<double>(window[axis]) / static_cast<double>(x[2 + axis]);
  return ratio > kMostPlacesPerElement;
}

std::string lack_in_resample(const Graph& graph, const Node& node) {
  const std::string mode = node.word("mode");
  if (mode == "nearest" || mode == "bilinear") return "in " + mode + " mode";
  if (dwarfs_its_input(graph, node)) return "whose window is nearly all padding";
  if (node.has("index")) return "with an index, whose format is cuDNN's own";
  if (!node.has("dy"))
    return mode != "max" && node.word("fill") == "minus_infinity" ? "that averages in minus infinity" : "";
  return node.word("fill") == "edge"       ? "backward with edge padding"
         : mode == "max" && !node.has("x") ? "backward without x"
                                           : "";
}

}  // namespace

std::string why_not_interpreted(const Graph& graph, const Node& node) {
  const std::string& kind = node.kind->name;
  std::string lack;
  if (kind == "paged_load") return "the reference has no paged_load node";
  if (kind.starts_with("norm")) lack = lack_in_norm(node);
  if (kind.starts_with("resample")) lack = lack_in_resample(graph, node);
  if (kind.starts_with("conv") && node.real("beta") != 0) lack = "that adds to its output";
  if (kind == "attention" && (node.has("block_mask") || node.has("k_pages") || node.has("v_pages")))
    lack = "with pages or a block mask";
  for (const auto& [port, name] : node.ports) {
    if (graph[name].type == DType::boolean && graph[name].in_memory())
      lack = "whose booleans are in memory, where cuDNN packs them as bits";
  }
  return lack.empty() ? "" : fmt::format("the reference has no {} node {}", node.label(), lack);
}

Graph expanded(const Graph& graph) {
  Expander expander(graph);
  for (const Node& node : graph.nodes) {
    why_not_interpreted(graph, node).empty() ? expander.add(node) : expander.graph().nodes.push_back(node);
  }
  expander.graph().prune();
  return std::move(expander.graph());
}

}  // namespace dnnrepro
