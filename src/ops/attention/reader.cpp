// Guesses an attention's parameters from a program's graph, and keeps them only if they give that graph
// again.
#include "model/case/flow.hpp"
#include "ops/attention/attention.hpp"
#include "ops/graph_reading.hpp"
#include "reference/graph/builder.hpp"
#include "reference/graph/same_graph.hpp"

namespace dnnrepro {
namespace {

// The layout with the gradients in it. Only the backward call knows it, so it waits here for join_calls().
constexpr const char* kBackwardLayout = "backward_layout";

// Which of a graph's tensors seem to be q, k, v and the rest. k and v are not transposed here.
class AttentionParts {
 public:
  explicit AttentionParts(const Graph& graph) : graph_(graph) {
    // No parameter stands for pages.
    if (first("paged_load") != nullptr) return;
    const Node* exp = first("softmax") != nullptr ? first("softmax") : first("exp");
    if (unified()) {
      read_single_node();
    } else if (exp != nullptr && read_scores(exp->inputs()[0])) {
      has("stats") ? read_backward() : read_forward();
    }
  }

  std::map<std::string, GraphTensor> tensors;
  bool padded = false;

  bool has(const std::string& name) const { return tensors.contains(name); }
  const GraphTensor& operator[](const std::string& name) const { return tensors.at(name); }
  bool unified() const { return first("attention") != nullptr; }
  bool found() const {
    return has("q") && has("k") && has("v") && has("y") &&
           std::ranges::all_of(tensors, [](const auto& part) { return part.second.shape.size() == 4; });
  }

  const Node* first(std::string_view label) const {
    const auto node = std::ranges::find_if(graph_.nodes, [&](const Node& n) { return n.is(label); });
    return node == graph_.nodes.end() ? nullptr : &*node;
  }

 private:
  bool is_input(const std::string& name) const { return graph_[name].role == GraphTensor::Role::input; }

  void read_lengths(const Node& node, const char* queries, const char* keys) {
    if (!node.has(queries) || !node.has(keys)) return;
    tensors["q_lengths"] = graph_[node[queries]];
    tensors["kv_lengths"] = graph_[node[keys]];
  }

  void read_single_node() {
    const Node& node = *first("attention");
    if (node.has("k_pages") || node.has("v_pages")) return;
    if (node.has("scores")) read_scores(node["scores"]);
    for (const std::string port : {"q", "k", "v", "scale", "out", "stats"}) {
      if (node.has(port)) tensors[port == "out" ? "y" : port] = graph_[node[port]];
    }
    padded = node.has("q_lengths");
    read_lengths(node, "q_lengths", "kv_lengths");
  }

  // Walks back from the operand of the exponential to the product of q and k.
  bool read_scores(const std::string& scores) {
    const Node* node = graph_.producer(scores);
    for (; node != nullptr && (node->is("pointwise") || node->is("band_mask"));
         node = graph_.producer(node->inputs()[0])) {
      if (!node->has("b")) continue;
      const GraphTensor& operand = graph_[(*node)["b"]];
      if (node->is("mul") && operand.role == GraphTensor::Role::constant) tensors["scale"] = operand;
      if (node->is("add") && is_input(operand.name)) tensors["bias"] = operand;
      if (node->is("sub") && is_input(operand.name)) tensors["stats"] = operand;
    }
    if (node == nullptr || !node->is("matmul")) return false;
    tensors["q"] = graph_[(*node)["a"]];
    tensors["k"] = transposed(graph_[(*node)["b"]]);
    padded = node->has("rows");
    read_lengths(*node, "rows", "columns");
    return true;
  }

  void read_forward() {
    for (const Node& node : graph_.nodes) {
      if (node.has("stats")) tensors["stats"] = graph_[node["stats"]];
      if (graph_[node["out"]].role != GraphTensor::Role::output) continue;
      if (node.is("add")) tensors["stats"] = graph_[node["out"]];
      if (!node.is("matmul")) continue;
      tensors["v"] = graph_[node["b"]];
      tensors["y"] = graph_[node["out"]];
    }
  }

  // A gradient may pass through a sum over heads, or a conversion, on its way to memory.
  const GraphTensor& stored_result(const Node& product) const {
    const std::vector<const Node*> next = graph_.consumers(product["out"]);
    return graph_[(next.empty() ? product : *next[0])["out"]];
  }

  void read_backward() {
    for (const Node& node : graph_.nodes) {
      if (!node.is("matmul") || !is_input(node["a"]) || node["a"] == tensors["q"].name) continue;
      tensors["dy"] = graph_[node["a"]];
      tensors["v"] = transposed(graph_[node["b"]]);
    }
    if (!has("dy")) return;
    for (const Node& node : graph_.nodes) {
      if (node.is("mul") && node["a"] == tensors["dy"].name) tensors["y"] = graph_[node["b"]];
      if (!node.is("matmul") || is_input(node["a"])) continue;
      const std::string& factor = node["b"];
      tensors[factor == tensors["q"].name    ? "dk"
              : factor == tensors["dy"].name ? "dv"
                                             : "dq"] = stored_result(node);
    }
    for (const Node& node : graph_.nodes) {
      if (!node.is("reduce") || graph_[node["out"]].role != GraphTensor::Role::output) continue;
      if (const Node* source = graph_.producer(node["x"]); source != nullptr && source->is("mul"))
        tensors["dbias"] = graph_[node["out"]];
    }
  }

  const Graph& graph_;
};

std::string layout_text(GraphTensor tensor) {
  const Ints bshd = strides_in_order(tensor.shape, {0, 2, 1, 3});
  if (!tensor.offsets.empty()) {
    tensor.strides[0] = checked_product(tensor.shape[2], tensor.strides[2]);  // PyTorch gives INT_MAX
  } else if (same_places(tensor.shape, tensor.strides, dense_strides(tensor.shape))) {
    return "bhsd";
  }
  return same_places(tensor.shape, tensor.strides, bshd) ? "bshd" : value_text(tensor.strides);
}

Value layout_of_parts(const AttentionParts& parts, std::string_view names) {
  Fields fields;
  for (const std::string& name : split(names, ' ')) {
    if (parts.has(name)) fields.emplace_back(name, layout_text(parts[name]));
  }
  return Tree::parse(flow_map(fields));
}

// The program held these numbers as floats, and the text of the log keeps six digits of them.
void read_attention_numbers(CallReading& reading, const LoggedGraph& logged, const AttentionParts& parts) {
  const Node* random = parts.first("random");
  const double dropout = parts.unified()     ? parts.first("attention")->real("dropout")
                         : random != nullptr ? 1 - random->real("probability")
                                             : 0;
  if (dropout != 0) reading.params["dropout"] = std::round(dropout * 1e6) / 1e6;
  if (!parts.has("scale") || parts["scale"].role != GraphTensor::Role::constant) return;
  const double scale = parts["scale"].values[0];
  if (contains(logged.assumed, parts["scale"].name)) {
    reading.notes.emplace_back("Assumed: the usual scale, since the log does not hold it.");
  } else if (std::abs(scale * std::sqrt(static_cast<double>(parts["q"].shape[3])) - 1) > 1e-5) {
    reading.params["scale"] = std::strtod(fmt::format("{:.7g}", scale).c_str(), nullptr);
  }
}

// cudnn-frontend gives the backward graph lengths of its own, to avoid a defect of these releases.
bool frontend_may_pad(const LoggedGraph& logged, const AttentionParts& parts) {
  return logged.cudnn && *logged.cudnn <= Version{9, 15, 0} && parts["k"].shape[2] % 128 != 0 &&
         parts["q"].offsets.empty();
}

void read_attention_lengths(CallReading& reading, const LoggedGraph& logged, const AttentionParts& parts) {
  const bool ragged = !parts["q"].offsets.empty();
  reading.params["ragged"] = ragged;
  if (!parts.padded) {
    reading.null_tensors["q_lengths"] = true;
    return;
  }
  Params& home = frontend_may_pad(logged, parts) ? reading.details : reading.params;
  const bool known = parts.has("q_lengths") && !contains(logged.assumed, parts["q_lengths"].name);
  if (!known)
    reading.notes.emplace_back(
        "Assumed: sequences of full length, since the log does not hold their lengths.");
  for (const auto& [name, owner] : {std::pair{"q_lengths", "q"}, {"kv_lengths", "k"}}) {
    const int64_t full = parts[owner].shape[2];
    Ints lengths = known ? Ints(parts[name].values.begin(), parts[name].values.end()) : Ints();
    // A length out of range breaks the contract only if the graph proves to be the one that was guessed.
    for (int64_t& length : lengths) length = std::clamp<int64_t>(length, 0, full);
    if (std::ranges::count(lengths, full) != std::ssize(lengths)) {
      reading.params[name] = lengths;
    } else if (!ragged) {
      home[name] = full;
    }
  }
}

void require_lengths_within(const CallReading& reading, const LoggedGraph& logged,
                            const AttentionParts& parts) {
  for (const auto& [name, owner] : {std::pair{"q_lengths", "q"}, {"kv_lengths", "k"}}) {
    if (!parts.has(name) || contains(logged.assumed, parts[name].name)) continue;
    const int64_t full = parts[owner].shape[2];
    require_within(reading, Ints(parts[name].values.begin(), parts[name].values.end()), name, 0, full,
                   fmt::format("a length must be from 0 to the {} positions of {}", full, owner));
  }
}

// Nothing if the graph would be the same either way, so that the case's other graph may decide.
std::optional<bool> has_softmax_nodes(const AttentionParts& parts) {
  const Node* single = parts.first("attention");
  if (parts.first("softmax") != nullptr || parts.first("band_mask") != nullptr ||
      (single != nullptr && single->flag("softmax_node")))
    return true;
  const bool could_have = parts.first("cmp_ge") != nullptr || parts.first("cmp_gt") != nullptr ||
                          (single != nullptr && single->has("stats"));
  return could_have ? std::optional(false) : std::nullopt;
}

// Everything but the mask and the window. `params` gets what the forward and backward graphs both show.
CallReading guess_attention(const LoggedGraph& logged, const AttentionParts& parts) {
  const Ints& q = parts["q"].shape;
  CallReading reading{.op = "attention", .part = parts.has("dy") ? "backward" : "forward"};
  reading.params = {{"dtype", std::string(name_of(parts["q"].type))},
                    {"batch", q[0]},
                    {"heads", q[1]},
                    {"q_len", q[2]},
                    {"head_size", q[3]},
                    {"kv_heads", parts["k"].shape[1]},
                    {"kv_len", parts["k"].shape[2]},
                    {"v_head_size", parts["v"].shape[3]},
                    {"layout", layout_of_parts(parts, "q k v y bias stats")}};
  if (parts.has("bias")) reading.params["bias"] = parts["bias"].shape;
  if (!parts.has("stats")) reading.params["pass"] = std::string("inference");
  if (parts.unified()) reading.details["form"] = std::string("unified");
  if (const std::optional<bool> nodes = has_softmax_nodes(parts)) reading.details["softmax_nodes"] = *nodes;
  if (parts.has("dbias")) reading.details["bias_gradient"] = true;
  if (parts.has("dy"))
    reading.details[kBackwardLayout] = layout_of_parts(parts, "q k v y bias stats dy dq dk dv dbias");
  read_attention_numbers(reading, logged, parts);
  read_attention_lengths(reading, logged, parts);
  return reading;
}

// A window's size is added to an index. Under a bottom-right mask, the lengths' difference is in it too.
Ints possible_windows(const LoggedGraph& logged, const AttentionParts& parts) {
  Ints windows{0};
  for (const Node& node : logged.graph.nodes) {
    const std::string name = node.at_or_none(node.is("add") ? "b" : "left_bound");
    if (name.empty() || contains(logged.assumed, name) || windows.size() > 4) continue;
    const GraphTensor& added = logged.graph[name];
    if (added.role != GraphTensor::Role::constant || std::abs(added.values[0]) > INT32_MAX) continue;
    const auto number = static_cast<int64_t>(added.values[0]);
    for (const int64_t window : {number, number + parts["k"].shape[2] - parts["q"].shape[2]}) {
      if (window > 0 && window <= 1 << 24 && !contains(windows, window)) windows.push_back(window);
    }
  }
  return windows;
}

void place_attention_tensors(CallReading& reading, const LoggedGraph& logged, const Graph& ours,
                             const std::map<std::string, std::string>& their_names) {
  std::map<std::string, std::string> by_home;
  for (const auto& [name, theirs] : their_names) by_home[ours[name].home()] = theirs;
  place_graph_tensors(reading, logged, by_home);
  if (!reading.live) return;
  reading.live->masks = {"bias", "stats"};
  for (const auto& [name, theirs] : their_names) {
    const std::string& offsets = ours[name].offsets;
    if (offsets.empty() || ours[offsets].values == logged.graph[logged.graph[theirs].offsets].values)
      continue;
    reading.live->inexact = "its ragged tensors have gaps between their samples";
    reading.live->places.clear();
  }
}

}  // namespace

std::optional<CallReading> AttentionOp::recognise(const LoggedGraph& logged) const {
  const AttentionParts parts(logged.graph);
  if (!parts.found()) return {};
  CallReading reading = guess_attention(logged, parts);
  for (const int64_t window : possible_windows(logged, parts)) {
    for (const std::string& mask : param("mask").choices) {
      reading.params["window"] = window;
      reading.params["mask"] = mask;
      Case c{.schema = this, .params = reading.params};
      c.params.insert(reading.details.begin(), reading.details.end());
      join_calls(c, {.parts = {reading.part}});
      normalise(c);
      const Graph ours = graphs(c).back().graph;
      std::map<std::string, std::string> their_names;
      if (!same_graph(logged, ours, &their_names)) continue;
      require_lengths_within(reading, logged, parts);
      place_attention_tensors(reading, logged, ours, their_names);
      return reading;
    }
  }
  return {};
}

Strings AttentionOp::join_calls(Case& c, const JoinedCalls& calls) const {
  const auto backward_layout = c.params.extract(kBackwardLayout);
  if (contains(calls.parts, "backward")) {
    c.params["layout"] = backward_layout.mapped();
  } else {
    c.params.emplace("pass", std::string("forward"));
    c.params.erase("bias_gradient");
  }
  // A replay by heuristic would step round the engine that failed.
  if (calls.failed_engine) c.params["engine"] = *calls.failed_engine;
  if (!contains(calls.null_tensors, "q_lengths") || !c.params.contains("q_lengths")) return {};
  if (!contains(calls.parts, "backward")) {
    c.params.erase("q_lengths");
    c.params.erase("kv_lengths");
    return {};
  }
  c.params.erase("form");  // the releases that need this take no lengths in the single node
  return {"Only one of its graphs had lengths; both of the case's do."};
}

}  // namespace dnnrepro
