#include "model/case/param.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "model/case/flow.hpp"
#include "model/case/yaml.hpp"

namespace dnnrepro {

namespace {

bool is_plain(const std::string& text) {
  return !text.empty() && text != "-" && text != "null" && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || contains(std::string_view("_.+-"), c);
  });
}

std::string tree_text(const YamlNode& node) {
  const auto spelled = [](const std::string& text) { return is_plain(text) ? text : yaml_text(text); };
  if (node.kind == YamlNode::Kind::null) return "null";
  if (node.kind == YamlNode::Kind::scalar) return spelled(node.text);
  Strings items;
  for (const YamlNode::Pointer& item : node.items) items.push_back(tree_text(*item));
  Fields fields;
  for (const YamlNode::Entry& entry : node.entries)
    fields.emplace_back(spelled(entry.key), tree_text(*entry.value));
  return node.kind == YamlNode::Kind::map ? flow_map(fields) : value_text(items);
}

Json tree_json(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::null) return nullptr;
  if (node.kind == YamlNode::Kind::scalar) {
    Json parsed = Json::parse(node.text, nullptr, false);
    return parsed.is_number() || parsed.is_boolean() ? parsed : Json(node.text);
  }
  Json json = node.kind == YamlNode::Kind::map ? Json::object() : Json::array();
  for (const YamlNode::Pointer& item : node.items) json.push_back(tree_json(*item));
  for (const YamlNode::Entry& entry : node.entries) json[entry.key] = tree_json(*entry.value);
  return json;
}

}  // namespace

Tree::Tree(std::shared_ptr<const YamlNode> node) : root(std::move(node)), text(tree_text(*root)) {}

Tree Tree::parse(const std::string& yaml) { return Tree(parse_yaml(yaml).at(0)); }

void to_json(Json& json, const Tree& tree) { json = tree_json(*tree.root); }

Json value_json(const Value& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

Param Param::integer(std::string name, std::string help, int64_t low, int64_t high) {
  return {std::move(name), Type::integer, std::move(help), static_cast<double>(low),
          static_cast<double>(high)};
}

Param Param::integers(std::string name, std::string help, int64_t low, int64_t high) {
  return integer(std::move(name), std::move(help), low, high).with(&Param::type, Type::integers);
}

Param Param::size(std::string name, std::string help, int64_t low) {
  return integer(std::move(name), std::move(help), low).with(&Param::is_size, true);
}

Param Param::sizes(std::string name, std::string help, size_t shortest, size_t longest) {
  return size(std::move(name), std::move(help))
      .with(&Param::type, Type::integers)
      .of_length(shortest, longest);
}

Param Param::real(std::string name, std::string help, double fallback, double low, double high) {
  return Param{std::move(name), Type::real, std::move(help), low, high}.defaults_to(fallback);
}

Param Param::flag(std::string name, std::string help, bool fallback) {
  return Param{std::move(name), Type::boolean, std::move(help)}.defaults_to(fallback);
}

Param Param::choice(std::string name, std::string help, const Strings& choices) {
  return Param{std::move(name), Type::word, std::move(help)}.or_words(choices);
}

Param Param::defaults_to(Value value) const {
  return with(&Param::fallback, [value = std::move(value)](const Case&) { return value; });
}

std::string value_text(const Value& value) {
  struct Speller {
    std::string operator()(bool flag) const { return flag ? "true" : "false"; }
    std::string operator()(int64_t number) const { return std::to_string(number); }
    std::string operator()(double number) const { return real_text(number); }
    std::string operator()(const std::string& word) const { return word; }
    std::string operator()(const Tree& tree) const { return tree.text; }
    std::string operator()(const Ints& numbers) const { return fmt::format("[{}]", join(numbers)); }
    std::string operator()(const Strings& words) const { return fmt::format("[{}]", join(words)); }
    std::string operator()(const Reals& numbers) const { return (*this)(map_each(numbers, real_text)); }
  };
  return std::visit(Speller(), value);
}

}  // namespace dnnrepro
