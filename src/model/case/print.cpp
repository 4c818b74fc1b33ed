#include "model/case/print.hpp"

#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "base/path_text.hpp"
#include "model/case/flow.hpp"
#include "model/case/npy.hpp"
#include "model/case/schema.hpp"
#include "model/case/yaml.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kLongestTreeLine = 80;

// A line for each item or entry.
std::string block_text(const YamlNode& node) {
  std::string text;
  for (const YamlNode::Pointer& item : node.items) text += fmt::format("  - {}\n", Tree(item).text);
  for (const YamlNode::Entry& entry : node.entries)
    text += fmt::format("  {}: {}\n", entry.key, Tree(entry.value).text);
  return text;
}

const std::string& kind_name(const Data& data) {
  return data_kind_names().at(static_cast<size_t>(data.kind));
}

std::string data_text(const Data& data) {
  if (data.kind == Data::Kind::file) return flow_map({{"file", yaml_text(path_text(data.path))}});
  return flow_map({{kind_name(data), data.kind == Data::Kind::constant ? real_text(data.numbers[0])
                                                                       : value_text(data.numbers)}});
}

Fields workload_fields(const Case& c, Defaults defaults) {
  Fields fields{{"op", c.op()}};
  for (const Param& param : c.schema->params()) {
    if (defaults == Defaults::fill || c.params.contains(param.name))
      fields.emplace_back(param.name, value_text(c.value(param.name)));
  }
  Fields data;
  for (const TensorSpec& spec : tensors_of(c)) {
    const bool nameable = spec.is_input() && !is_index(spec.type) && spec.data.kind <= Data::Kind::file;
    if (c.data.contains(spec.name) || (defaults == Defaults::fill && nameable))
      data.emplace_back(spec.name, data_text(spec.data));
  }
  if (!data.empty()) fields.emplace_back("data", flow_map(data));
  Fields offsets;
  for (const auto& [name, elements] : c.offsets) offsets.emplace_back(name, std::to_string(elements));
  if (!offsets.empty()) fields.emplace_back("offset", flow_map(offsets));
  return fields;
}

Json data_json(const Data& data) {
  const Json numbers = map_each(data.numbers, json_real);
  if (data.kind == Data::Kind::file) return {{"file", path_text(data.path)}};
  return {{kind_name(data), data.kind == Data::Kind::constant ? numbers[0] : numbers}};
}

// Numbers enter a fingerprint by their bits, so that no library's way of printing them matters.
std::string hashed_text(const Value& value) {
  const auto* single = std::get_if<double>(&value);
  const auto* list = std::get_if<Reals>(&value);
  if (single == nullptr && list == nullptr) return value_text(value);
  const auto bits_of = [](double number) { return std::bit_cast<int64_t>(number); };
  return value_text(map_each(single != nullptr ? Reals{*single} : *list, bits_of));
}

}  // namespace

std::string case_yaml(const Case& c, Defaults defaults) {
  Fields fields;
  if (defaults == Defaults::fill) fields.emplace_back("format", std::to_string(kCaseFormat));
  for (const auto& [key, text] :
       Fields{{"id", c.id}, {"title", c.title}, {"source", c.source}, {"note", c.note}, {"shows", c.shows}}) {
    if (!text.empty()) fields.emplace_back(key, yaml_text(text));
  }
  if (!c.tags.empty()) fields.emplace_back("tags", flow_list(c.tags));
  append(fields, workload_fields(c, defaults));
  if (c.weight > 0) fields.emplace_back("weight", std::to_string(c.weight));
  if (!c.only_on.empty()) fields.emplace_back("only_on", fmt::format("[{}]", capabilities_text(c.only_on)));
  if (!c.expect.empty()) fields.emplace_back("expect", c.expect);
  if (c.known) fields.emplace_back("known", known_text(*c.known));
  std::string yaml;
  for (const auto& [key, value] : fields) {
    const Tree* tree = c.params.contains(key) ? std::get_if<Tree>(&c.params.at(key)) : nullptr;
    yaml += tree != nullptr && value.size() > kLongestTreeLine
                ? fmt::format("{}:\n{}", key, block_text(*tree->root))
                : fmt::format("{}: {}\n", key, value);
  }
  return yaml;
}

std::string inline_form(const Case& c) {
  Case seeded = c.workload();
  seeded.params["seed"] = c.seed();
  return flow_map(workload_fields(seeded, Defaults::omit));
}

Json case_json(const Case& c) {
  Json object{{"op", c.op()}};
  for (const Param& param : c.schema->params()) {
    if (param.name != "seed" && !c.params.contains(param.name)) continue;
    object[param.name] = value_json(c.value(param.name));
  }
  for (const auto& [name, data] : c.data) object["data"][name] = data_json(data);
  for (const auto& [name, elements] : c.offsets) object["offset"][name] = elements;
  return object;
}

std::string fingerprint(const Case& c) {
  std::string text = c.op();
  for (const auto& [name, value] : c.params) text += fmt::format(";{}={}", name, hashed_text(value));
  for (const auto& [name, data] : c.data) {
    const std::string content =
        data.kind == Data::Kind::file ? std::to_string(npy_hash(data.path)) : hashed_text(data.numbers);
    text += fmt::format(";data.{}={}{}", name, kind_name(data), content);
  }
  for (const auto& [name, elements] : c.offsets) text += fmt::format(";offset.{}={}", name, elements);
  return fmt::format("{:016x}", hash_bytes(text));
}

std::string generated_id(const Case& c) { return fmt::format("{}/{}", c.op(), fingerprint(c).substr(0, 8)); }

std::string capabilities_text(const Ints& capabilities) {
  return join(
      map_each(capabilities, [](int64_t each) { return fmt::format("{}.{}", each / 10, each % 10); }));
}

}  // namespace dnnrepro
