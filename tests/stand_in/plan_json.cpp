// An execution plan in cuDNN's JSON schema.
#include <nlohmann/json.hpp>

#include "stand_in/backend.hpp"
// The API's declarations come first, to be exported.
#include "base/json.hpp"
#include "stand_in/settings.hpp"

namespace dnnrepro::stand_in {
namespace {

// The table spells a newer constant as its number, with its name in a comment.
std::string enumerator_name(const Operand& constant) {
  const size_t start = constant.text.find("CUDNN_");
  return constant.text.substr(start, constant.text.find(' ', start) - start);
}

std::string word_json(const Enumeration& choices, const std::string& word) {
  require(!word.empty(), "constants that it knows");
  return enumerator_name(choices.constant(word));
}

Json tensor_json(const BackendObject& tensor) {
  const int64_t type = tensor.number(CUDNN_ATTR_TENSOR_DATA_TYPE);
  Json json{{"name", std::to_string(tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID))},
            {"dataType", type == CUDNN_DATA_UINT8
                             ? "CUDNN_DATA_UINT8"
                             : word_json(data_types(), data_types().word_for(std::to_string(type)))},
            {"dim", tensor.list(CUDNN_ATTR_TENSOR_DIMENSIONS)},
            {"stride", tensor.list(CUDNN_ATTR_TENSOR_STRIDES)},
            {"isVirtual", tensor.flag(CUDNN_ATTR_TENSOR_IS_VIRTUAL)},
            {"isByValue", tensor.flag(CUDNN_ATTR_TENSOR_IS_BY_VALUE)},
            {"vectCount", 1},
            {"vectDim", -1},
            {"ptrAlignment", tensor.number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)},
            {"reordering", "CUDNN_TENSOR_REORDERING_NONE"}};
  if (tensor.children.contains(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC))
    json["isRagged"] = Json::array({tensor_json(tensor.child(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC))});
  if (tensor.numbers.contains(kOffsetMultiplier))
    json["raggedOffsetMultiplier"] = tensor.number(kOffsetMultiplier);
  return json;
}

Json setting_json(const NodeKind& kind, const Setting& setting, const Value& value) {
  if (const auto* word = std::get_if<std::string>(&value)) return word_json(*setting.choices, *word);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* real = std::get_if<double>(&value))
    return std::isinf(*real) ? Json(*real > 0 ? "inf" : "-inf") : Json(*real);
  const auto* list = std::get_if<Ints>(&value);
  require(list != nullptr, "each list of an operation to be set");
  if (setting.type == Setting::Type::integer) return list->at(0);
  if (!kind.name.starts_with("resample")) return *list;
  Json fractions = Json::array();
  for (const int64_t number : *list) fractions.push_back({number, 1});
  return fractions;
}

Json graph_json(const BackendObject& graph);

Json node_json(const BackendObject& operation, std::map<int64_t, Json>& tensors) {
  const NodeKind& kind = kind_of(operation);
  Json json{{"operation", enumerator_name(kind.descriptor)}};
  for (const Setting& setting : kind.settings) {
    std::optional<Value> value = given_setting(operation, setting);
    if (!value && setting.always_set) value = setting.fallback;
    if (value && !setting.json.empty())
      json[split(setting.json, ' ').back()] = setting_json(kind, setting, *value);
  }
  if (json.contains("pad_lower") && json["pad_lower"] == json["pad_upper"]) {
    json["pad"] = Json(json["pad_lower"]);
    json.erase("pad_lower");
    json.erase("pad_upper");
  }
  for (const Port& port : kind.ports) {
    if (!operation.children.contains(name_in(port.attribute))) continue;
    const BackendObject& tensor = operation.child(name_in(port.attribute));
    const int64_t id = tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID);
    tensors.emplace(id, tensor_json(tensor));
    json[port.json] = std::to_string(id);
  }
  if (operation.children.contains(kInnerSoftmax))
    json["softmax"] = node_json(operation.child(kInnerSoftmax), tensors);
  if (operation.children.contains(kSubgraph)) {
    json["subgraph"] = graph_json(operation.child(kSubgraph));
    json["subgraphInputUid"] = operation.number(kSubgraphInput);
    json["subgraphOutputUid"] = operation.number(kSubgraphOutput);
  }
  if (!settings().unknown_key.empty()) json[settings().unknown_key] = true;
  return json;
}

Json graph_json(const BackendObject& graph) {
  std::map<int64_t, Json> by_id;
  Json nodes = Json::array();
  for (const auto& operation : graph.children.at(CUDNN_ATTR_OPERATIONGRAPH_OPS))
    nodes.push_back(node_json(*operation, by_id));
  Json tensors = Json::array();
  for (const auto& [id, tensor] : by_id) tensors.push_back(tensor);
  return {{"tensors", tensors}, {"nodes", nodes}};
}

Json knobs_json(const std::vector<BackendObject>& knobs) {
  Json json = Json::object();
  for (const BackendObject& knob : knobs) {
    const int64_t type = knob.number(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE);
    require(type < std::ssize(knob_names()), "knobs that it knows");
    std::string name = "cudnn_knob_type_" + knob_names()[type];
    for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
    json[name] = knob.number(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE);
  }
  return json;
}

}  // namespace

std::string plan_json(const BackendObject& engine, const std::vector<BackendObject>& knobs) {
  const int capability = settings().capability * 10;
  return Json{{"cudnnVersion", cudnnGetVersion()},
              {"schemaVersion", 4},
              {"operationGraph", graph_json(engine.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH))},
              {"GPUProfile", {{"deviceVer", capability}, {"deviceName", settings().gpu_name}}},
              {"engine",
               {{"engineId", engine.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX)},
                {"smVersion", capability},
                {"knobChoices", knobs_json(knobs)}}}}
      .dump();
}

}  // namespace dnnrepro::stand_in
