#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "reference/graph/logged.hpp"
#include "reference/graph/shapes.hpp"

#include <set>

namespace dnnrepro {
namespace {

// Not the ordered kind, which is slow on an object with very many keys.
using CudnnJson = nlohmann::json;

// Few nodes have more than 12 ports, and each tensor may have offsets.
constexpr size_t kMaxJsonTensors = 24 * kMaxGraphNodes;

// A newer cuDNN may say more. Without any of it, the graph might compute something else.
void require_known_keys(const CudnnJson& object, const Strings& known, std::string_view owner) {
  for (const auto& [key, value] : object.items()) {
    if (!contains(known, key)) reject("{} with the unknown key {}", owner, printable(key.substr(0, 64)));
  }
}

int64_t json_integer(const CudnnJson& value) {
  if (!value.is_number_integer()) reject("a graph whose JSON lacks a whole number");
  return value.get<int64_t>();
}

// A resampling's sizes are fractions: [numerator, denominator].
Ints json_integers(const CudnnJson& list) {
  Ints numbers;
  for (const CudnnJson& item : list.get_ref<const CudnnJson::array_t&>()) {
    if (item.is_array() && json_integer(item.at(1)) != 1) reject("a resampling by a fraction");
    numbers.push_back(json_integer(item.is_array() ? item.at(0) : item));
  }
  return numbers;
}

// JSON has no infinity, so cuDNN writes it as a string.
Value json_value(const CudnnJson& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_array()) return json_integers(value);
  if (value.is_number_integer()) return json_integer(value);
  if (value.is_number()) return value.get<double>();
  const std::string text = value.get<std::string>();
  if (text == "inf" || text == "-inf") return text == "inf" ? HUGE_VAL : -HUGE_VAL;
  return text;
}

Reals json_constant(const CudnnJson& value) {
  if (value.is_number()) return {value.get<double>()};
  if (!value.is_string()) return {};
  const Value number = json_value(value);
  return std::holds_alternative<double>(number) ? Reals{std::get<double>(number)} : Reals{};
}

GraphTensor json_tensor(const CudnnJson& json) {
  static const Strings keys = split(
      "name dataType dim stride isVirtual isByValue value constValue vectCount vectDim ptrAlignment "
      "reordering isRagged raggedOffsetMultiplier",
      ' ');
  require_known_keys(json, keys, "a tensor");
  if ((json.contains("vectCount") && json_integer(json["vectCount"]) > 1) ||
      json.value("reordering", "CUDNN_TENSOR_REORDERING_NONE") != "CUDNN_TENSOR_REORDERING_NONE")
    reject("a vectorised or reordered tensor");
  GraphTensor tensor{.name = json.at("name").get<std::string>(),
                     .type = logged_type(json.at("dataType").get<std::string>()),
                     .shape = json_integers(json.at("dim")),
                     .strides = json_integers(json.at("stride"))};
  if (tensor.name.empty()) reject("a graph whose JSON has a tensor with no name");
  if (json.contains("ptrAlignment")) tensor.alignment = json_integer(json["ptrAlignment"]);
  if (json.contains("raggedOffsetMultiplier"))
    tensor.offset_multiplier = json_integer(json["raggedOffsetMultiplier"]);
  if (json.value("isVirtual", false)) {
    tensor.role = GraphTensor::Role::passing;
  } else if (json.value("isByValue", false)) {
    tensor.role = GraphTensor::Role::constant;
    for (const char* key : {"value", "constValue"}) {
      if (json.contains(key)) tensor.values = json_constant(json[key]);
    }
  }
  return tensor;
}

void add_json_tensors(Graph& graph, const CudnnJson& tensors) {
  if (graph.tensors.size() + tensors.size() > kMaxJsonTensors)
    reject("a graph of more than {} tensors", kMaxJsonTensors);
  const auto add = [&](GraphTensor tensor) {
    if (graph.find(tensor.name) == nullptr) graph.tensors.push_back(std::move(tensor));
  };
  for (const CudnnJson& json : tensors) {
    GraphTensor tensor = json_tensor(json);
    // A ragged tensor holds the description of its offsets.
    if (const auto ragged = json.find("isRagged"); ragged != json.end() && ragged->is_array()) {
      GraphTensor offsets = json_tensor(ragged->at(0));
      tensor.offsets = offsets.name;
      add(std::move(offsets));
    }
    add(std::move(tensor));
  }
}

Node json_node(const CudnnJson& json) {
  const NodeKind& kind =
      logged_kind(json.at("operation").get<std::string>(), json.value("pointwiseMode", ""));
  Strings keys{"operation"};
  for (const Port& port : kind.ports) keys.push_back(port.json);
  for (const Setting& setting : kind.settings)
    std::ranges::move(split(setting.json, ' '), std::back_inserter(keys));
  for (const auto& [key, value] : kind.other_keys) {
    keys.push_back(key);
    if (!value.empty() && json.contains(key) && json[key] != CudnnJson::parse(value))
      reject("a {} node whose {} is not {}", kind.name, key, value);
  }
  require_known_keys(json, keys, fmt::format("a {} node", kind.name));
  const auto tensor = [&](const Port& port) { return json.value(port.json, ""); };
  const auto setting = [&](const Setting& wanted) -> std::optional<Value> {
    for (const std::string& key : split(wanted.json, ' ')) {
      if (json.contains(key)) return json_value(json[key]);
    }
    return {};
  };
  return logged_node(kind, {tensor, setting});
}

// A softmax inside an attention lends it its keys. Its own two tensors stand for nothing.
void merge_inner_softmax(Graph& graph, CudnnJson& attention) {
  const Node softmax = json_node(attention["softmax"]);
  if (!softmax.is("softmax")) reject("an attention with a {} for its softmax", softmax.label());
  std::erase_if(graph.tensors, [&](const GraphTensor& tensor) {
    return tensor.role == GraphTensor::Role::passing &&
           (tensor.name == softmax["x"] || tensor.name == softmax["out"]);
  });
  CudnnJson keys = std::move(attention["softmax"]);
  attention.erase("softmax");
  if (keys.contains("statsDesc")) attention["stats"] = keys["statsDesc"];
  for (const char* key : {"operation", "X", "Y", "statsDesc"}) keys.erase(key);
  attention.update(keys);
  attention["hasSoftmax"] = true;
}

// A case holds the bits of a block mask in i8. cuDNN's header also names a mask of i8, with a whole byte for
// each block, which no frontend builds.
void retype_block_mask(CudnnJson& tensors, const CudnnJson& name) {
  for (CudnnJson& tensor : tensors) {
    if (tensor.at("name") != name) continue;
    if (tensor.at("dataType") != "CUDNN_DATA_UINT8") reject("a block mask that is not of unsigned bytes");
    tensor["dataType"] = "CUDNN_DATA_INT8";
  }
}

void add_json_graph(Graph& graph, CudnnJson& json, bool is_subgraph) {
  // A plan that may take other shapes is told so by its variant pack when it does.
  require_known_keys(json,
                     {"finalizeMode", "tensors", "nodes", "isDynamicShapeEnabled", "isOverrideShapeEnabled"},
                     "a graph");
  if (json.at("nodes").size() > kMaxGraphNodes) reject("a graph of more than {} nodes", kMaxGraphNodes);
  for (const CudnnJson& node : json.at("nodes")) {
    if (node.contains("blockMask")) retype_block_mask(json.at("tensors"), node["blockMask"]);
  }
  add_json_tensors(graph, json.at("tensors"));
  for (CudnnJson& node : json.at("nodes")) {
    if (node.contains("softmax")) merge_inner_softmax(graph, node);
    if (node.contains("subgraph") && node.contains("Q") && !is_subgraph) {
      add_json_graph(graph, node["subgraph"], true);
      const std::string first = std::to_string(json_integer(node.at("subgraphInputUid")));
      graph.nodes.push_back({&node_kind("scores"), {{"q", node["Q"]}, {"k", node.at("K")}, {"out", first}}});
      node["subgraphOutput"] = std::to_string(json_integer(node.at("subgraphOutputUid")));
      for (const char* key : {"subgraph", "subgraphInputUid", "subgraphOutputUid"}) node.erase(key);
    }
    graph.nodes.push_back(json_node(node));
  }
}

void read_json_engine(LoggedGraph& logged, const CudnnJson& engine) {
  logged.engine = json_integer(engine.at("engineId"));
  if (!engine.contains("knobChoices")) return;
  for (const auto& [name, value] : engine["knobChoices"].items()) {
    logged.add_knob(name, json_integer(value));
  }
}

}  // namespace

LoggedGraph graph_from_cudnn_json(std::string_view text, LoggedGraph known) {
  LoggedGraph logged = std::move(known);
  try {
    CudnnJson json = CudnnJson::parse(text);
    add_json_graph(logged.graph, json.at("operationGraph"), false);
    if (json.contains("engine")) read_json_engine(logged, json["engine"]);
    if (json.contains("cudnnVersion"))
      logged.cudnn = Version::of_cudnn(static_cast<size_t>(json_integer(json["cudnnVersion"])));
  } catch (const CudnnJson::exception&) {
    throw UnreadableJson("a graph whose JSON has an unknown form");
  }
  complete_graph(logged);
  return logged;
}

}  // namespace dnnrepro
