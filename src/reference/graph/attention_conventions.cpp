#include "reference/graph/attention_conventions.hpp"

#include <numbers>

#include "reference/graph/logged.hpp"
#include "reference/nodes/declare.hpp"

namespace dnnrepro {
namespace {

// A kernel narrows the softmax's weights before it divides them by their sum, so their peak is 1. On
// Blackwell a row's maximum may be left stale by up to 8 binades, which is cudnn-frontend's largest "rescale
// threshold".
constexpr double kLargestWeight = 0x1p8;
// How far past the ends of a range rounding may carry an amax: as far as the checker lets any element go.
constexpr double kDeviations = 8;

class PaddingAsZero : public Computation {
 public:
  explicit PaddingAsZero(std::string x) : x_(std::move(x)) {}

  std::vector<Need> needs(const Box& box) const override { return {{x_, box}}; }

  Tile compute(const Box& /*box*/, const std::vector<SharedTile>& operands, bool /*noisy*/) const override {
    Tile out = copy_of(*operands[0]);
    for (int64_t i = 0; i < out.count(); ++i) {
      if (std::isfinite(out.values[i]) && (out.is_exact() || std::isfinite(out.variances[i]))) continue;
      out.values[i] = 0;
      if (!out.is_exact()) out.variances[i] = 0;
    }
    return out;
  }

 private:
  std::string x_;
};

class PaddingAsZeroKind : public NodeKind {
 public:
  PaddingAsZeroKind() : NodeKind(only_for_the_reference("padding_as_zero")) {}

  MadeComputation computation(const NodeContext& context) const override {
    return std::make_unique<PaddingAsZero>(context.node["x"]);
  }
};

std::string padding_as_zero(GraphBuilder& g, const std::string& x) {
  static const PaddingAsZeroKind kind;
  const Ints shape = g.graph()[x].shape;
  std::string out =
      g.add({g.fresh_name(), GraphTensor::Role::passing, DType::f32, shape, dense_strides(shape)});
  g.graph().nodes.push_back({&kind, {{"x", x}, {"out", out}}});
  return out;
}

bool is_amax(const Node* node) {
  return node != nullptr && node->is("reduce") && node->word("mode") == "amax";
}

// Null unless the tensor has just one consumer, and that has this label.
const Node* only_consumer(const Graph& graph, const Node* node, std::string_view label) {
  if (node == nullptr) return nullptr;
  const std::vector<const Node*> users = graph.consumers((*node)["out"]);
  return users.size() == 1 && users[0]->is(label) ? users[0] : nullptr;
}

// Empty if nothing is padded.
std::string lengths_of_queries(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.has("rows") && graph.producer(node["a"]) == nullptr) return node["rows"];
  }
  return {};
}

// If the node starts a sink's gradient, sum(exp(sink - stats) * row_sums), the node that ends it.
const Node* sum_for_sink(const Graph& graph, const Node& node) {
  if (!node.is("sub") || !node.has("b") || graph.producer(node["a"]) != nullptr ||
      graph.producer(node["b"]) != nullptr || graph[node["out"]].shape.size() != 4)
    return nullptr;
  const Node* sum =
      only_consumer(graph, only_consumer(graph, only_consumer(graph, &node, "exp"), "mul"), "reduce");
  return sum != nullptr && sum->word("mode") == "sum" ? sum : nullptr;
}

// The graph has neither the gradient's minus sign nor a mask for the padding. The kernels have both.
void correct_gradient_of_sink(GraphBuilder& g) {
  Graph& graph = g.graph();
  const auto start = std::ranges::find_if(
      graph.nodes, [&](const Node& node) { return sum_for_sink(graph, node) != nullptr; });
  if (start == graph.nodes.end()) return;
  const auto first = start - graph.nodes.begin();
  const auto last = sum_for_sink(graph, *start) - graph.nodes.data();
  // The hardware takes powers of 2, so the sink is rounded on its way there.
  const std::string sink = (*start)["a"];
  const std::string binades = g.pointwise("mul", sink, g.constant(std::numbers::log2e, 4, DType::f64));
  const std::string rounded = g.pointwise("mul", binades, g.constant(std::numbers::ln2, 4, DType::f64));
  graph.nodes[first].ports["a"] = rounded;
  std::string terms = g.pointwise("neg", std::string(graph.nodes[last]["x"]));
  if (const std::string lengths = lengths_of_queries(graph); !lengths.empty()) {
    const std::string is_query = g.pointwise("cmp_lt", g.index(terms, 2), lengths);
    terms = g.select(is_query, terms, g.constant(0, 4));
  }
  graph.nodes[last].ports["x"] = terms;
}

// An amax is expanded into several reductions. The first of them, or null if the output is no amax.
const Node* first_reduction(const Graph& graph, const GraphTensor& output) {
  const Node* node = graph.producer(output.name);
  if (node->is("identity")) node = graph.producer((*node)["a"]);
  if (!is_amax(node) || output.count() != 1) return nullptr;
  while (is_amax(graph.producer((*node)["x"]))) node = graph.producer((*node)["x"]);
  return node;
}

AttentionConventions::Range range_of_amax(GraphBuilder& g, const std::string& output, size_t reduction) {
  Graph& graph = g.graph();
  const bool padded = std::ranges::any_of(graph.nodes, [](const Node& node) { return node.has("rows"); });
  const std::string x = graph.nodes[reduction]["x"];
  Strings factors;
  const Node* source = graph.producer(x);
  for (; source != nullptr && source->is("mul"); source = graph.producer((*source)["a"]))
    factors.push_back((*source)["a"]);
  AttentionConventions::Range range{output};
  if (source != nullptr && source->is("div")) range.bound = kLargestWeight;
  // The gradient of the scores is (dP - row_sums) * weights * scale. The graph names the whole of that, and
  // cudnn-frontend's own reference takes dP.
  if (source != nullptr && source->is("sub")) {
    factors.push_back((*source)["a"]);
    const Ints shape = graph[output].shape;
    for (const std::string& meaning : factors) {
      range.other_meanings.push_back(g.reduce("amax", padded ? padding_as_zero(g, meaning) : meaning, shape));
      graph.at(range.other_meanings.back()).role = GraphTensor::Role::output;
    }
  }
  // A kernel computes whole tiles, and need not keep their padding out of an amax.
  if (padded) {
    const std::string known = padding_as_zero(g, x);
    graph.nodes[reduction].ports["x"] = known;
    range.bound = INFINITY;
  }
  return range;
}

void accept_range(Expected& amax, const AttentionConventions::Range& range, const Reference& reference) {
  Strings meanings = range.other_meanings;
  meanings.push_back(amax.name);
  double least = INFINITY;
  double most = range.bound;
  double value = 0;
  for (const std::string& meaning : meanings) {
    double noise = 0;
    find_expected(reference, meaning).fill(0, {&value, 1}, {&noise, 1});
    if (noise < 0) {
      amax.fill = [inner = amax.fill, noise](int64_t first, std::span<double> values,
                                             std::span<double> noises) {
        inner(first, values, noises);
        std::ranges::fill(noises, noise);
      };
      return;
    }
    const double slack =
        kDeviations * (noise + unit_roundoff(DType::f32) * value + smallest_normal(DType::f32));
    least = std::min(least, value - slack);
    most = std::max(most, value + slack);
  }
  amax = Expected::stored(amax.name, {value}, {Expected::kInvariant});
  amax.holds = [least, most](int64_t, double reported, const Tensors&) {
    return std::isnan(reported) ? std::isinf(most) : reported >= least && reported <= most;
  };
}

}  // namespace

bool AttentionConventions::bear_on(const Graph& graph) {
  const auto any = [&](const auto& test) { return std::ranges::any_of(graph.nodes, test); };
  if (any([](const Node& node) { return node.has("amax_s") || node.has("amax_out"); })) return true;
  return std::ranges::count(graph.nodes, "matmul", &Node::label) > 1 &&
         any([](const Node& node) { return node.is("exp") || node.is("softmax"); }) &&
         any([&](const Node& node) { return is_amax(&node) || sum_for_sink(graph, node) != nullptr; });
}

AttentionConventions::AttentionConventions(const Graph& written) {
  GraphBuilder g(expanded(written));
  if (is_attention_backward(written)) correct_gradient_of_sink(g);
  for (const GraphTensor& output : written.tensors) {
    if (output.role != GraphTensor::Role::output || output.type != DType::f32) continue;
    const Node* reduction = first_reduction(g.graph(), output);
    if (reduction == nullptr) continue;
    Range range = range_of_amax(g, output.name, reduction - g.graph().nodes.data());
    range.output = output.home();
    if (range.bound > 0 || !range.other_meanings.empty()) ranges_.push_back(std::move(range));
  }
  graph_.tensors = g.graph().tensors;
  for (const size_t index : running_order(g.graph().nodes)) graph_.nodes.push_back(g.graph().nodes[index]);
}

Reference AttentionConventions::applied_to(Reference reference) const {
  for (const Range& range : ranges_) {
    accept_range(*std::ranges::find(reference, range.output, &Expected::name), range, reference);
    std::erase_if(reference,
                  [&](const Expected& other) { return contains(range.other_meanings, other.name); });
  }
  return reference;
}

}  // namespace dnnrepro
