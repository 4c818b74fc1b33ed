// What the stand-in knows of attention: enough to match rules, and to make a kernel's mistakes.
#include "stand_in/attention.hpp"

#include "reference/graph/builder.hpp"
#include "reference/graph/shapes.hpp"

namespace dnnrepro::stand_in {
namespace {

const Node* first_node(const Graph& graph, std::string_view label) {
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) { return node.is(label); });
  return found == graph.nodes.end() ? nullptr : &*found;
}

// The product that a node's first operand comes from. May be null.
const Node* product_before(const Graph& graph, const Node* node) {
  while (node != nullptr && !node->is("matmul")) node = graph.producer(node->inputs()[0]);
  return node;
}

const Node* product_of_scores(const Graph& graph) {
  const Node* softmax = first_node(graph, "softmax");
  return product_before(graph, softmax != nullptr ? softmax : first_node(graph, "exp"));
}

std::string output_name(const Graph& graph, const GraphTensor& output, const std::string& q, bool backward) {
  const Node* maker = graph.producer(output.name);
  if (graph.is_drawn(output.name)) return "kept";
  if (maker->at_or_none("max") == output.name || maker->at_or_none("sum_exp") == output.name) return {};
  if (!graph.consumers(output.name).empty()) return {};
  if (!backward)
    return maker->is("add") || (maker->has("stats") && (*maker)["stats"] == output.name) ? "stats" : "y";
  const Node* product = product_before(graph, maker);
  if (product == nullptr) return {};
  if ((*product)["b"] == q) return "dk";
  if (graph.producer((*product)["a"]) == nullptr) return "dbias";
  return graph.producer((*product)["b"]) == nullptr ? "dv" : "dq";
}

bool is_backward(const Graph& graph) {
  return first_node(graph, "div") == nullptr && first_node(graph, "softmax") == nullptr &&
         first_node(graph, "attention") == nullptr;
}

// Adds v, dy and the bias, once the outputs have their names.
void name_other_inputs(const Graph& graph, std::map<std::string, std::string>& names) {
  const auto name = [&](const Node* node, const char* port, const std::string& as) {
    if (node == nullptr || !node->has(port)) return;
    const GraphTensor& tensor = graph[(*node)[port]];
    const bool taken = std::ranges::any_of(names, [&](const auto& entry) { return entry.second == as; });
    if (!taken && tensor.role == GraphTensor::Role::input && is_real(tensor.type))
      names.emplace(tensor.name, as);
  };
  name(first_node(graph, "attention"), "v", "v");
  for (const auto& [output, as] : std::map(names)) {
    if (as == "y" || as == "dv")
      name(product_before(graph, graph.producer(output)), "b", as == "y" ? "v" : "dy");
  }
  for (const Node& node : graph.nodes) {
    if (node.is("add")) name(&node, "b", "bias");
    if (node.is("matmul") && names.contains(node["a"]) && names[node["a"]] == "dy") name(&node, "b", "vt");
  }
}

}  // namespace

std::map<std::string, std::string> attention_names(const Graph& graph) {
  const Node* unified = first_node(graph, "attention");
  const Node* scores = unified != nullptr ? unified : product_of_scores(graph);
  if (scores == nullptr ||
      (unified == nullptr && std::ranges::count(graph.nodes, "matmul", &Node::label) < 2))
    return {};
  const Strings operands = scores->inputs();
  if (operands[0] == operands[1]) return {};
  for (const std::string& name : {operands[0], operands[1]}) {
    if (!graph[name].in_memory() || graph[name].shape.size() != 4 || size_of(graph[name].type) == 1)
      return {};
  }
  std::map<std::string, std::string> names{{operands[0], "q"},
                                           {operands[1], unified != nullptr ? "k" : "kt"}};
  Strings taken;
  for (const GraphTensor& tensor : graph.tensors) {
    const std::string name = tensor.role == GraphTensor::Role::output
                                 ? output_name(graph, tensor, operands[0], is_backward(graph))
                                 : "";
    if (!name.empty() && !contains(taken, name)) taken.push_back(names[tensor.name] = name);
  }
  name_other_inputs(graph, names);
  return names;
}

Case as_attention(const Graph& graph) {
  const GraphTensor& q = graph["q"];
  const Ints k = graph.find("k") != nullptr ? graph["k"].shape : transposed(graph["kt"]).shape;
  return case_for(
      "attention", q.type,
      {{"batch", q.shape[0]},
       {"heads", q.shape[1]},
       {"q_len", q.shape[2]},
       {"head_size", q.shape[3]},
       {"kv_heads", std::min(k[1], q.shape[1])},
       {"kv_len", k[2]},
       {"mask", first_node(graph, "cmp_ge") != nullptr || first_node(graph, "band_mask") != nullptr ? "causal"
                                                                                                    : "none"},
       {"pass", is_backward(graph) ? "backward" : "forward"}});
}

Graph with_attention_mistakes(Graph graph, Job& job) {
  const std::string keys = graph.find("k") != nullptr ? "k" : "kt";
  if (job.makes("wrong_head")) {
    const int64_t head = graph[keys].shape[2] * graph[keys].shape[3];
    alter_input(job, keys, [&](Reals& values) { std::ranges::rotate(values, values.begin() + head); });
  }
  for (Node& node : graph.nodes) {
    if (job.makes("mask_off_by_one") && node.is("band_mask"))
      node.set("comparison", node.word("comparison") == "cmp_ge" ? "cmp_gt" : "cmp_ge");
    if (job.makes("mask_off_by_one") && node.is("cmp_ge")) node.set("mode", "cmp_gt");
    if (job.makes("mask_off_by_one") && node.is("cmp_gt") && graph.producer(node["a"])->is("add"))
      node.set("mode", "cmp_ge");
  }
  const Node* scores = product_of_scores(graph);
  if (scores == nullptr) return graph;
  const size_t scaling = graph.consumers((*scores)["out"]).at(0) - graph.nodes.data();
  if (job.makes("missing_scale")) graph.at(graph.nodes[scaling]["b"]).values = {1};
  if (!job.makes("drop_last_key")) return graph;
  GraphBuilder g(graph);
  const std::string s = (*scores)["out"];
  const std::string last = g.constant(static_cast<double>(graph[s].shape[3] - 1), 4);
  const std::string masked =
      g.select(g.pointwise("cmp_lt", g.index(s, 3), last), s, g.constant(-INFINITY, 4));
  g.graph().nodes[scaling].ports["a"] = masked;
  Graph sorted{g.graph().tensors};
  for (const size_t i : running_order(g.graph().nodes)) sorted.nodes.push_back(g.graph().nodes[i]);
  return sorted;
}

Outputs with_empty_rows_zeroed(Outputs outputs, const Tensors& inputs) {
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (std::ranges::any_of(
          inputs, [&](const auto& input) { return std::ranges::any_of(input.second.values(), is_nan); }))
    return outputs;
  for (const char* name : {"y", "stats"}) {
    if (outputs.contains(name)) std::ranges::replace_if(outputs.at(name).values, is_nan, 0);
  }
  return outputs;
}

}  // namespace dnnrepro::stand_in
