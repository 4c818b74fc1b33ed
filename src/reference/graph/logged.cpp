#include "reference/graph/logged.hpp"

#include <set>

#include "base/error.hpp"
#include "model/case/tensor.hpp"
#include "reference/graph/shapes.hpp"

namespace dnnrepro {
namespace {

// cuDNN's kernels distinguish no larger alignment, while frameworks state whatever a pointer happens to have.
constexpr int64_t kFullAlignment = 16;

void require_known_tensors(const Graph& graph) {
  if (graph.nodes.empty()) reject("a graph that the log does not spell out");
  if (graph.nodes.size() > kMaxGraphNodes) reject("a graph of more than {} nodes", kMaxGraphNodes);
  std::set<std::string> used;
  std::set<std::string> made;
  for (const Node& node : graph.nodes) {
    for (const auto& [port, name] : node.ports) {
      if (graph.find(name) == nullptr) reject("a graph that names a tensor and does not describe it");
      used.insert({name, graph[name].offsets});
    }
    for (const std::string& name : node.outputs()) {
      if (!made.insert(name).second) reject("a graph in which two nodes write one tensor");
    }
  }
  for (const GraphTensor& tensor : graph.tensors) {
    // A newer cuDNN may have more ports. Without one of them, the graph would compute something else.
    if (!used.contains(tensor.name)) reject("a graph with a tensor whose use is unknown");
    if (tensor.shape.empty() || tensor.shape.size() > kMaxGraphRank || std::ranges::min(tensor.shape) < 1)
      reject("an empty tensor, or one of more than {} axes", kMaxGraphRank);
    if (tensor.strides.size() != tensor.shape.size() || std::ranges::min(tensor.strides) < 0)
      reject("a tensor with missing or negative strides");
    element_count(tensor.shape);  // refuses sizes that would overflow
    if (tensor.role ==
        (made.contains(tensor.name) ? GraphTensor::Role::constant : GraphTensor::Role::passing))
      reject("a graph that writes a value, or reads a virtual tensor that nothing writes");
  }
}

void put_in_running_order(Graph& graph) {
  std::vector<Node> ordered;
  for (const size_t index : running_order(graph.nodes)) ordered.push_back(graph.nodes[index]);
  if (ordered.size() != graph.nodes.size()) reject("a graph with a cycle");
  graph.nodes = std::move(ordered);
}

// The backward graph of attention keeps sums in real tensors. Its kernels use them as they like, so they are
// no results.
void find_outputs(Graph& graph) {
  const bool has_scratch = is_attention_backward(graph);
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs()) {
      GraphTensor& tensor = graph.at(name);
      if (tensor.role != GraphTensor::Role::input) continue;
      const auto goes_on = [](const Node* user) {
        return !user->is("reduce") || user->word("mode") != "amax";
      };
      const bool scratch =
          has_scratch && !node.is("random") && std::ranges::any_of(graph.consumers(name), goes_on);
      tensor.role = scratch ? GraphTensor::Role::scratch : GraphTensor::Role::output;
    }
  }
}

// cudnn-frontend gives some constants one axis, however many their neighbours have.
void widen_constants(Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.inputs()) {
      GraphTensor& tensor = graph.at(name);
      if (tensor.role == GraphTensor::Role::constant && tensor.count() == 1)
        tensor.shape = tensor.strides = Ints(graph[node["out"]].shape.size(), 1);
    }
  }
}

std::string name_stem(const GraphTensor& tensor, const std::string& port) {
  if (tensor.role == GraphTensor::Role::passing) return "t";
  if (tensor.role == GraphTensor::Role::scratch) return "scratch";
  if (port == "out") return "y";
  return tensor.role == GraphTensor::Role::constant && port.size() == 1 ? "c" : port;
}

// Each tensor is called after the first port that has it, and they are listed in that order.
void name_tensors(LoggedGraph& logged) {
  Graph& graph = logged.graph;
  std::map<std::string, std::string> names;
  std::map<std::string, int> uses;
  std::vector<GraphTensor> tensors;
  const auto name = [&](const std::string& old, const std::string& stem) {
    if (old.empty() || names.contains(old)) return;
    const int number = ++uses[stem];
    names[old] = number == 1 && stem != "t" ? stem : stem + std::to_string(number);
    tensors.push_back(graph[old]);
  };
  for (Node& node : graph.nodes) {
    for (const Port& port : node.kind->ports) {
      if (!node.has(port.name)) continue;
      const GraphTensor& tensor = graph[node[port.name]];
      name(tensor.offsets, "starts");
      name(tensor.name, name_stem(tensor, port.name));
      node.ports[port.name] = names[tensor.name];
    }
  }
  std::map<std::string, Argument::Pointer> pointers;
  for (GraphTensor& tensor : tensors) {
    if (logged.pointers.contains(tensor.name))
      pointers.emplace(names[tensor.name], logged.pointers.at(tensor.name));
    tensor.name = names[tensor.name];
    tensor.offsets = names[tensor.offsets];
    if (!tensor.in_memory() || tensor.alignment > kFullAlignment) tensor.alignment = kFullAlignment;
  }
  graph.tensors = std::move(tensors);
  logged.pointers = std::move(pointers);
}

// If the node applies an attention's scale, its q.
const GraphTensor* scaled_queries(const Graph& graph, const Node& node) {
  if (node.is("attention")) return &graph[node["q"]];
  const Node* product = node.is("mul") ? graph.producer(node["a"]) : nullptr;
  const bool has_softmax =
      std::ranges::any_of(graph.nodes, [](const Node& n) { return n.is("exp") || n.is("softmax"); });
  return has_softmax && product != nullptr && product->is("matmul") ? &graph[(*product)["a"]] : nullptr;
}

double usual_constant(const Graph& graph, const GraphTensor& constant) {
  for (const Node* node : graph.consumers(constant.name)) {
    const auto is_at = [&](const char* port) { return node->has(port) && (*node)[port] == constant.name; };
    // These two are PyTorch's defaults.
    if (is_at("epsilon")) return 1e-5;
    if (is_at("momentum")) return 0.1;
    if (is_at("fill") || (node->is("select") && is_real(constant.type))) return -HUGE_VAL;
    for (const char* port : {"q_lengths", "kv_lengths"}) {
      if (is_at(port) && node->is("band_mask") && graph[(*node)["x"]].shape.size() == 4)
        return static_cast<double>(node->kind->longest(graph, *node, port).value());
    }
    if (const GraphTensor* queries = scaled_queries(graph, *node))
      return 1 / std::sqrt(static_cast<double>(queries->shape.back()));
  }
  return 1;
}

// More numbers than this would not fit in a case file.
void require_listable(const GraphTensor& tensor) {
  if (tensor.count() > 100'000) reject("a graph with more offsets or pages than a case can list");
}

// Every sample gets room for its full length.
void assume_offsets(const GraphTensor& ragged, GraphTensor& offsets) {
  require_listable(offsets);
  int64_t room = 1;
  for (size_t axis = 1; axis < ragged.shape.size(); ++axis) {
    if (ragged.shape[axis] > 1)
      room = std::max(room, checked_product(ragged.shape[axis], ragged.strides[axis]));
  }
  room = (room - 1) / std::max<int64_t>(ragged.offset_multiplier, 1) + 1;
  for (int64_t sample = 0; sample < offsets.count(); ++sample)
    offsets.values.push_back(static_cast<double>(checked_product(sample, room)));
}

// Every sample has its full length.
void assume_starts(Graph& graph, const Node& node, const std::string& port) {
  GraphTensor& starts = graph.at(node[port]);
  const bool of_queries = port == "q_starts";
  const Ints& shape = graph[node[node.has("x") ? "x" : of_queries ? "q" : "k"]].shape;
  if (!starts.values.empty() || shape.size() != 4) return;
  require_listable(starts);
  const int64_t length = shape[node.has("x") && !of_queries ? 3 : 2];
  for (int64_t sample = 0; sample < starts.count(); ++sample)
    starts.values.push_back(static_cast<double>(checked_product(sample, length)));
}

// The pages are used in turn.
void assume_page_table(const GraphTensor& pages, GraphTensor& table) {
  require_listable(table);
  table.values.clear();
  for (int64_t entry = 0; entry < table.count(); ++entry)
    table.values.push_back(static_cast<double>(entry % pages.shape[0]));
}

// Seeds are left out: they change at each call, and no reference can follow them.
void read_values(LoggedGraph& logged) {
  for (GraphTensor& tensor : logged.graph.tensors) {
    const bool listed = tensor.role == GraphTensor::Role::constant ||
                        (tensor.role == GraphTensor::Role::input && is_index(tensor.type));
    const auto draws = [&](const Node* node) {
      return node->at_or_none("seed") == tensor.name || node->at_or_none("offset") == tensor.name;
    };
    if (!listed || !tensor.values.empty() || !logged.pointers.contains(tensor.name) ||
        std::ranges::any_of(logged.graph.consumers(tensor.name), draws))
      continue;
    require_listable(tensor);
    // A ragged page table comes after its offsets, which say how much of it there is.
    if (!tensor.offsets.empty()) {
      if (logged.graph[tensor.offsets].values.empty()) continue;
      check_tensor(logged.graph, tensor);
    }
    const Layout layout = logged.graph.layout_of(tensor);
    if (auto bytes = logged.memory(logged.pointers.at(tensor.name), layout.extent() * size_of(tensor.type)))
      tensor.values = Tensor(tensor.type, layout, bytes->data()).values();
  }
}

void assume_values(LoggedGraph& logged) {
  Graph& graph = logged.graph;
  for (GraphTensor& tensor : graph.tensors) {
    const bool constant = tensor.role == GraphTensor::Role::constant;
    if (!tensor.values.empty() ||
        !(constant || (tensor.role == GraphTensor::Role::input && is_index(tensor.type))))
      continue;
    logged.assumed.push_back(tensor.name);
    if (constant) tensor.values = {usual_constant(graph, tensor)};
  }
  for (const GraphTensor& tensor : graph.tensors) {
    if (!tensor.offsets.empty() && graph[tensor.offsets].values.empty())
      assume_offsets(tensor, graph.at(tensor.offsets));
  }
  for (const Node& node : graph.nodes) {
    for (const auto& [table, pages] : {std::pair{"table", "pages"}, {"k_pages", "k"}, {"v_pages", "v"}}) {
      if (node.has(table) && contains(logged.assumed, node[table]))
        assume_page_table(graph[node[pages]], graph.at(node[table]));
    }
    for (const std::string port : {"q_starts", "kv_starts"}) {
      if (node.has(port)) assume_starts(graph, node, port);
    }
  }
}

}  // namespace

bool is_attention_backward(const Graph& graph) {
  return std::ranges::count(graph.nodes, "matmul", &Node::label) > 2 &&
         std::ranges::any_of(graph.nodes, [&](const Node& last) {
           bool subtracts_input = false;
           const Node* node = last.is("exp") ? &last : nullptr;
           for (; node != nullptr && !node->is("matmul"); node = graph.producer(node->inputs()[0]))
             subtracts_input = subtracts_input ||
                               (node->is("sub") && node->has("b") && graph.producer((*node)["b"]) == nullptr);
           return subtracts_input && node != nullptr;
         });
}

void complete_graph(LoggedGraph& logged) {
  Graph& graph = logged.graph;
  require_known_tensors(graph);
  put_in_running_order(graph);
  find_outputs(graph);
  // Nodes that lead nowhere stay, since cuDNN's patterns may need them.
  Graph needed = graph;
  needed.prune();
  if (needed.nodes.empty()) reject("a graph with no output");
  widen_constants(graph);
  name_tensors(logged);
  if (logged.memory) read_values(logged);
  assume_values(logged);
  for (const GraphTensor& tensor : graph.tensors) {
    try {
      check_tensor(graph, tensor);
    } catch (const InputError& error) {
      reject("tensor {}: {}", tensor.name, error.what());
    }
  }
  for (const Node& node : graph.nodes) {
    try {
      check_node(graph, node);
    } catch (const InputError& error) {
      reject("a {} node: {}", node.label(), error.what());
    }
  }
}

}  // namespace dnnrepro
