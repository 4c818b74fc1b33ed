#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "reference/graph/logged.hpp"

namespace dnnrepro {
namespace {

// Not the ordered kind, which is slow on an object with very many keys.
using CudnnJson = nlohmann::json;

// No node has more than 12 ports, and each tensor may have offsets.
constexpr size_t kMaxJsonTensors = 24 * kMaxGraphNodes;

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
  if ((json.contains("vectCount") && json_integer(json["vectCount"]) > 1) ||
      json.value("reordering", "CUDNN_TENSOR_REORDERING_NONE") != "CUDNN_TENSOR_REORDERING_NONE")
    reject("a vectorised or reordered tensor");
  GraphTensor tensor{.name = json.at("name").get<std::string>(),
                     .type = logged_type(json.at("dataType").get<std::string>()),
                     .shape = json_integers(json.at("dim")),
                     .strides = json_integers(json.at("stride"))};
  if (tensor.name.empty()) reject("a graph whose JSON has a tensor with no name");
  if (json.contains("ptrAlignment")) tensor.alignment = json_integer(json["ptrAlignment"]);
  if (json.value("isVirtual", false)) {
    tensor.role = GraphTensor::Role::passing;
  } else if (json.value("isByValue", false)) {
    tensor.role = GraphTensor::Role::constant;
    if (json.contains("value")) tensor.values = json_constant(json["value"]);
  }
  return tensor;
}

void add_json_tensors(Graph& graph, const CudnnJson& tensors) {
  if (tensors.size() > kMaxJsonTensors) reject("a graph of more than {} tensors", kMaxJsonTensors);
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
  const auto tensor = [&](const Port& port) { return json.value(port.json, ""); };
  const auto setting = [&](const Setting& wanted) -> std::optional<Value> {
    for (const std::string& key : split(wanted.json, ' ')) {
      if (json.contains(key)) return json_value(json[key]);
    }
    return {};
  };
  return logged_node(logged_kind(json.at("operation").get<std::string>(), json.value("pointwiseMode", "")),
                     {tensor, setting});
}

void read_json_engine(LoggedGraph& logged, const CudnnJson& engine) {
  logged.engine = json_integer(engine.at("engineId"));
  if (!engine.contains("knobChoices")) return;
  for (const auto& [name, value] : engine["knobChoices"].items()) {
    if (const int64_t knob = logged_knob(name); knob >= 0) logged.knobs[knob] = json_integer(value);
  }
}

}  // namespace

LoggedGraph graph_from_cudnn_json(std::string_view text, LoggedGraph known) {
  LoggedGraph logged = std::move(known);
  try {
    const CudnnJson json = CudnnJson::parse(text);
    const CudnnJson& graph = json.at("operationGraph");
    add_json_tensors(logged.graph, graph.at("tensors"));
    for (const CudnnJson& node : graph.at("nodes")) logged.graph.nodes.push_back(json_node(node));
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
