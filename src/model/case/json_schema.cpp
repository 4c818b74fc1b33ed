#include "model/case/json_schema.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/case/read_case.hpp"

namespace dnnrepro {
namespace {

// The keys that are no parameters, and the pieces that several keys share.
constexpr const char* kFixedDefinitions = R"json({
 "number_text": {"type": "string", "pattern": "^[-+]?(\\.?[0-9][0-9_.]*([eE][-+]?[0-9]+)?|\\.inf|\\.nan)$"},
 "number": {"anyOf": [{"type": "number"}, {"$ref": "#/definitions/number_text"}]},
 "numbers": {"anyOf": [{"$ref": "#/definitions/number"},
                       {"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/number"}}]},
 "pair": {"type": "array", "minItems": 2, "maxItems": 2, "items": {"$ref": "#/definitions/number"}},
 "texts": {"type": ["string", "number", "array"], "items": {"type": ["string", "number"]}},

 "format": {"description": "the version of the case format", "const": 1},
 "id": {"description": "the case's name; by default it comes from the file's path", "type": "string"},
 "title": {"description": "why the case exists", "type": "string"},
 "source": {"description": "the address of the report that it comes from", "type": "string"},
 "note": {"description": "anything else, such as which numbers are assumed", "type": "string"},
 "shows": {"description": "whose fault a failing case is", "enum": ["defect", "limit", "mistake", "undocumented"]},
 "weight": {"description": "how often a program made this workload", "allOf": [{"$ref": "#/definitions/number"}]},
 "only_on": {"description": "the compute capabilities that it applies to", "allOf": [{"$ref": "#/definitions/numbers"}]},
 "symptom": {"type": "object", "required": ["tensor"], "additionalProperties": false, "properties": {
   "tensor": {"$ref": "#/definitions/texts"},
   "at": {"description": "for each axis: N, FIRST..LAST or all", "allOf": [{"$ref": "#/definitions/texts"}]},
   "kind": {"description": "the kinds of error", "allOf": [{"$ref": "#/definitions/texts"}]},
   "value": {"description": "what a wrong element holds", "allOf": [{"$ref": "#/definitions/numbers"}]},
   "error": {"description": "its greatest distance from the right value", "allOf": [{"$ref": "#/definitions/number"}]},
   "engines": {"$ref": "#/definitions/numbers"}}},
 "tags": {"description": "words for --tag", "allOf": [{"$ref": "#/definitions/texts"}]},
 "expect": {"description": "the status of a documented limit", "type": "string",
            "examples": ["NOT_SUPPORTED", "BAD_PARAM"]},
 "offset": {"description": "elements by which to shift each named tensor's device pointer", "type": "object",
            "additionalProperties": {"anyOf": [{"type": "integer", "minimum": 0},
                                               {"$ref": "#/definitions/number_text"}]}},
 "data": {"description": "what each named input holds", "type": "object", "additionalProperties": {
  "type": "object", "minProperties": 1, "maxProperties": 1, "additionalProperties": false, "properties": {
   "normal": {"description": "[mean, deviation]", "allOf": [{"$ref": "#/definitions/pair"}]},
   "uniform": {"description": "[low, high]", "allOf": [{"$ref": "#/definitions/pair"}]},
   "constant": {"description": "the value of every element", "allOf": [{"$ref": "#/definitions/numbers"}]},
   "values": {"description": "every element, in logical order", "allOf": [{"$ref": "#/definitions/numbers"}]},
   "cycle": {"description": "a list that repeats", "allOf": [{"$ref": "#/definitions/numbers"}]},
   "sparse": {"description": "n, turn, rest: one element in n is 1 or -1", "allOf": [{"$ref": "#/definitions/numbers"}]},
   "file": {"description": "a .npy file, from this file's folder", "type": "string"}}}},
 "known": {"description": "the signature of a known failure", "type": "object", "required": ["verdict"],
  "additionalProperties": false, "properties": {
   "verdict": {"enum": ["wrong", "error", "crash", "hang"]},
   "tensors": {"description": "those that may be wrong", "allOf": [{"$ref": "#/definitions/texts"}]},
   "symptoms": {"description": "each wrong element must show one", "anyOf": [{"$ref": "#/definitions/symptom"},
                {"type": "array", "items": {"$ref": "#/definitions/symptom"}}]},
   "engines": {"description": "those that fail", "allOf": [{"$ref": "#/definitions/numbers"}]},
   "since": {"description": "the first cuDNN that may have it", "type": ["string", "number"]},
   "call": {"description": "the function that fails", "type": "string"},
   "status": {"description": "its status, which matches by category", "type": "string"},
   "seen": {"description": "cuDNN versions that showed it", "allOf": [{"$ref": "#/definitions/texts"}]},
   "fixed_in": {"description": "the first cuDNN without it", "type": ["string", "number"]}}}
})json";

Json reference_to(const std::string& definition) { return {{"$ref", "#/definitions/" + definition}}; }

Json any_of(const std::vector<Json>& forms) { return forms.size() == 1 ? forms[0] : Json{{"anyOf", forms}}; }

// YAML parsers disagree on whether 65_536 and 1e-5 are numbers, so such text is let through.
Json number_schema(const Param& param) {
  const bool whole = param.type == Param::Type::integer || param.type == Param::Type::integers;
  const auto bound = [&](double value) { return whole ? Json(std::llround(value)) : Json(value); };
  Json number{{"type", whole ? "integer" : "number"}};
  if (param.low > -DBL_MAX) number["minimum"] = bound(param.low);
  if (param.high < DBL_MAX) number["maximum"] = bound(param.high);
  return any_of({number, reference_to("number_text")});
}

Json value_schema(const Param& param) {
  if (param.type == Param::Type::boolean) return {{"type", "boolean"}};
  Json word{{"enum", param.choices}};
  if (param.type == Param::Type::word) return word;
  const Json tree{{"type", Strings{"object", "array"}}};
  if (param.type == Param::Type::tree) return param.choices.empty() ? tree : any_of({tree, word});
  const bool holds_words = param.type == Param::Type::words;
  const Json item = holds_words ? word : number_schema(param);
  std::vector<Json> forms;
  if (!param.is_list() || param.broadcasts || param.shortest <= 1) forms.push_back(item);
  if (param.is_list()) {
    Json& list = forms.emplace_back(Json{{"type", "array"}, {"items", item}});
    if (param.shortest > 0) list["minItems"] = param.shortest;
    if (param.longest < SIZE_MAX) list["maxItems"] = param.longest;
  }
  if (!holds_words && !param.choices.empty()) forms.push_back(word);
  return any_of(forms);
}

Json param_schema(const Schema& op, const Param& param) {
  Json schema{{"description", param.help}};
  if (!param.required() && param.fallback_is_fixed) schema["default"] = value_json(param.fallback(Case{&op}));
  schema.update(value_schema(param));
  return schema;
}

Json closed_map(const Json& properties) {
  return {{"type", "object"}, {"properties", properties}, {"additionalProperties", false}};
}

Json op_schema(const Schema& op) {
  Json properties;
  Json axes;
  Json demands = Json::array();
  const auto add_axis = [&](const std::string& key) {
    axes[key] = {{"type", "array"}, {"minItems", 1}, {"items", properties[key]}};
  };
  for (const std::string& key : common_keys()) properties[key] = reference_to(key);
  for (const Param& param : op.params()) {
    properties[param.name] = param_schema(op, param);
    add_axis(param.name);
    if (!param.required()) continue;
    const Json present{{"required", Strings{param.name}}};
    demands.push_back(
        any_of({present, {{"required", Strings{"matrix"}}, {"properties", {{"matrix", present}}}}}));
  }
  add_axis("data");
  add_axis("offset");
  properties["op"] = {{"description", op.summary()}, {"const", op.name()}};
  properties["matrix"] = closed_map(axes);
  properties["matrix"]["description"] = "makes a case of each combination of these values";
  Json schema = closed_map(properties);
  schema["allOf"] = demands;
  return schema;
}

}  // namespace

Json json_schema(const Schemas& schemas) {
  Json definitions = Json::parse(kFixedDefinitions);
  Strings names;
  Json branches = Json::array();
  for (const Schema* op : schemas) {
    names.push_back(op->name());
    definitions[op->name()] = op_schema(*op);
    const Json is_this_op{{"required", Strings{"op"}}, {"properties", {{"op", {{"const", op->name()}}}}}};
    branches.push_back({{"if", is_this_op}, {"then", reference_to(op->name())}});
  }
  definitions["case"] = {{"type", "object"},
                         {"required", Strings{"op"}},
                         {"properties", {{"op", {{"enum", names}}}}},
                         {"allOf", branches}};
  return {{"$schema", "http://json-schema.org/draft-07/schema#"},
          {"title", "A dnnrepro case, or a list of them"},
          {"if", {{"type", "array"}}},
          {"then", {{"items", reference_to("case")}}},
          {"else", reference_to("case")},
          {"definitions", definitions}};
}

}  // namespace dnnrepro
