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
    // A sink has an exponential too, which no product leads to.
    const auto starts_softmax = [&](const Node& node) {
      return (node.is("softmax") || node.is("exp")) && read_scores(node.inputs()[0]);
    };
    if (unified()) {
      read_single_node();
    } else if (std::ranges::any_of(graph.nodes, starts_softmax)) {
      has("stats") ? read_backward() : read_forward();
    }
  }

  std::map<std::string, GraphTensor> tensors;
  bool padded = false;
  bool sink = false;

  bool has(const std::string& name) const { return tensors.contains(name); }
  const GraphTensor& operator[](const std::string& name) const { return tensors.at(name); }
  bool unified() const { return first("attention") != nullptr; }
  bool found() const {
    return has("q") && has("k") && has("v") && has("y") &&
           std::ranges::all_of(tensors, [](const auto& part) { return part.second.shape.size() == 4; });
  }

  int64_t room_for_keys() const {
    const int64_t positions = tensors.at("k").shape[2];
    return has("k_table") ? checked_product(tensors.at("k_table").shape[2], positions) : positions;
  }
  int64_t kv_len() const { return has("scores") ? tensors.at("scores").shape[3] : room_for_keys(); }

  const Node* first(std::string_view label) const {
    const auto node = std::ranges::find_if(graph_.nodes, [&](const Node& n) { return n.is(label); });
    return node == graph_.nodes.end() ? nullptr : &*node;
  }

 private:
  bool is_input(const std::string& name) const { return graph_[name].role == GraphTensor::Role::input; }

  bool is_output(const std::string& name) const { return graph_[name].role == GraphTensor::Role::output; }

  void read_lengths(const Node& node, const char* queries, const char* keys) {
    if (!node.has(queries) || !node.has(keys)) return;
    tensors["q_lengths"] = graph_[node[queries]];
    tensors["kv_lengths"] = graph_[node[keys]];
  }

  void read_single_node() {
    const Node& node = *first("attention");
    if (node.has("scores")) read_scores(node["scores"]);
    for (const char* port : {"q", "k", "v", "scale", "stats", "scores", "block_mask"}) {
      if (node.has(port)) tensors[port] = graph_[node[port]];
    }
    for (const std::string owner : {"k", "v"}) {
      if (node.has(owner + "_pages")) tensors[owner + "_table"] = graph_[node[owner + "_pages"]];
    }
    tensors["y"] = graph_[node["out"]];
    sink = node.has("sink");
    padded = node.has("q_lengths");
    read_lengths(node, "q_lengths", "kv_lengths");
  }

  // Whether the operand of a product comes out of pages.
  bool read_pages(const std::string& owner, const std::string& operand) {
    const Node* load = graph_.producer(operand);
    if (load == nullptr || !load->is("paged_load")) return false;
    tensors[owner] = graph_[(*load)["pages"]];
    tensors[owner + "_table"] = graph_[(*load)["table"]];
    return true;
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
    tensors["scores"] = graph_[(*node)["out"]];
    if (!read_pages("k", (*node)["b"])) tensors["k"] = transposed(graph_[(*node)["b"]]);
    padded = node->has("rows");
    read_lengths(*node, "rows", "columns");
    return true;
  }

  void read_forward() {
    for (const Node& node : graph_.nodes) {
      if (node.has("stats")) tensors["stats"] = graph_[node["stats"]];
      sink = sink || node.has("sink") || node.is("max");
      if (node.is("add") && is_output(node["out"])) tensors["stats"] = graph_[node["out"]];
      if (!node.is("matmul") || is_input(node["a"])) continue;
      if (!read_pages("v", node["b"])) tensors["v"] = graph_[node["b"]];
      tensors["y"] = stored_result(node);
    }
  }

  // A product may pass through a sum over heads, scales or a conversion on its way to memory.
  const GraphTensor& stored_result(const Node& node) const {
    for (const Node* next : graph_.consumers(node["out"])) {
      if (!next->is("reduce") || next->word("mode") != "amax") return stored_result(*next);
    }
    return graph_[node["out"]];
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
      if (!node.is("reduce") || node.word("mode") != "sum" || !is_output(node["out"])) continue;
      const Node* source = graph_.producer(node["x"]);
      if (source == nullptr || !source->is("mul")) continue;
      const Node* factor = graph_.producer((*source)["a"]);
      if (factor != nullptr && factor->is("exp")) {
        sink = true;
      } else {
        tensors["dbias"] = graph_[node["out"]];
      }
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
  return logged.cudnn && *logged.cudnn <= Version{9, 15, 0} && parts.kv_len() % 128 != 0 &&
         !parts.has("k_table") && parts["q"].offsets.empty();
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
  for (const auto& [name, full] :
       {std::pair{"q_lengths", parts["q"].shape[2]}, {"kv_lengths", parts.kv_len()}}) {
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
    const int64_t full = owner[0] == 'q' ? parts["q"].shape[2] : parts.room_for_keys();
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
                    {"kv_len", parts.kv_len()},
                    {"v_head_size", parts["v"].shape[3]},
                    {"layout", layout_of_parts(parts, "q k v y bias stats")}};
  if (parts.has("bias")) reading.params["bias"] = parts["bias"].shape;
  if (!parts.has("stats")) reading.params["pass"] = std::string("inference");
  if (parts.unified()) reading.details["form"] = std::string("unified");
  if (const std::optional<bool> nodes = has_softmax_nodes(parts)) reading.details["softmax_nodes"] = *nodes;
  if (parts.sink) reading.params["sink"] = true;
  if (parts.has("block_mask")) reading.params["block_mask"] = true;
  if (parts.has("k_table"))
    reading.params.insert({{"page_size", parts["k"].shape[2]}, {"pages", parts["k"].shape[0]}});
  if (parts.has("dy") && parts["dy"].type != parts["q"].type) reading.details["e5m2_gradients"] = true;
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
    for (const int64_t window : {number, number + parts.kv_len() - parts["q"].shape[2]}) {
      if (window > 0 && window <= 1 << 24 && !contains(windows, window)) windows.push_back(window);
    }
  }
  return windows;
}

// An entry that no key needs may hold anything, so it is read as 0.
PageTable used_pages(const CallReading& reading, const AttentionParts& parts, const std::string& owner) {
  const GraphTensor& table = parts[owner + "_table"];
  const Ints& pool = parts[owner].shape;
  const int64_t width = table.shape[2];
  Ints numbers(table.values.begin(), table.values.end());
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (static_cast<double>(i % width * pool[2]) >= parts["kv_lengths"].values.at(i / width)) numbers[i] = 0;
  }
  require_within(reading, numbers, owner + "_table", 0, pool[0] - 1,
                 fmt::format("{} has {}", owner, counted(pool[0], "page")));
  PageTable rows;
  for (auto row = numbers.begin(); row != numbers.end(); row += width) rows.emplace_back(row, row + width);
  return rows;
}

// A running program's tables are its data, and are in no captured case.
void read_program_pages(CallReading& reading, const LoggedGraph& logged, const AttentionParts& parts) {
  const auto is_known = [&](const char* name) {
    return parts.has(name) && !contains(logged.assumed, parts[name].name);
  };
  if (reading.live && is_known("k_table") && is_known("v_table") && is_known("kv_lengths"))
    reading.live->params["page_table"] =
        page_tables_value(used_pages(reading, parts, "k"), used_pages(reading, parts, "v"));
}

// No parameter stands for gaps between ragged samples, or for keys in pages beyond those that the scores
// have.
bool needs_bare_graph(const LoggedGraph& logged, const AttentionParts& parts, const Graph& ours,
                      const std::map<std::string, std::string>& their_names) {
  const auto is_too_long = [&](double length) { return length > static_cast<double>(parts.kv_len()); };
  if (parts.has("kv_lengths") && std::ranges::any_of(parts["kv_lengths"].values, is_too_long)) return true;
  return std::ranges::any_of(their_names, [&](const auto& names) {
    const std::string& theirs = logged.graph[names.second].offsets;
    return !theirs.empty() && !contains(logged.assumed, theirs) &&
           ours[ours[names.first].offsets].values != logged.graph[theirs].values;
  });
}

void place_attention_tensors(CallReading& reading, const LoggedGraph& logged, const Graph& ours,
                             const std::map<std::string, std::string>& their_names) {
  std::map<std::string, std::string> by_home;
  for (const auto& [name, theirs] : their_names) by_home[ours[name].home()] = theirs;
  place_graph_tensors(reading, logged, by_home);
  if (!reading.live) return;
  reading.live->masks = {"bias", "stats", "sink"};
  // The offsets are the case's own, which leave no gaps. A scale, an amax or a sink has one number for a
  // head.
  const auto may_have_padding = [&](const auto& names) {
    const GraphTensor& tensor = ours[names.first];
    return is_real(tensor.type) && tensor.offsets.empty() && tensor.count() > tensor.shape[1];
  };
  if (ours.find("q_offsets") != nullptr)
    reading.live->padded = std::ranges::any_of(their_names, may_have_padding);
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
      if (needs_bare_graph(logged, parts, ours, their_names)) return {};
      place_attention_tensors(reading, logged, ours, their_names);
      read_program_pages(reading, logged, parts);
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

std::string AttentionOp::layer(const Case& c) const {
  Strings values;
  for (const char* key : {"dtype", "heads", "kv_heads", "head_size", "v_head_size", "mask"})
    values.push_back(value_text(c.value(key)));
  return join(values);
}

}  // namespace dnnrepro
