#include <cfloat>

#include "base/error.hpp"
#include "reference/graph/logged.hpp"

namespace dnnrepro {
namespace {

std::string quoted_word(std::string_view text) { return printable(text.substr(0, 64)); }

// cuDNN's JSON calls the numbers of several activations `beta`, so each is read only for its own.
bool setting_applies(const Node& node, const Setting& setting) {
  for (const std::string activation : {"elu", "softplus", "swish"}) {
    if (setting.name.starts_with(activation + '_')) return node.word("mode").starts_with(activation);
  }
  return true;
}

Value setting_value(const Setting& setting, const Value& given) {
  const auto* integer = std::get_if<int64_t>(&given);
  const auto* text = std::get_if<std::string>(&given);
  switch (setting.type) {
    case Setting::Type::word: {
      const std::string name = integer != nullptr ? std::to_string(*integer) : text != nullptr ? *text : "";
      const std::string word = setting.choices->word_for(name);
      if (word.empty()) reject("the {} {}", setting.name, quoted_word(name));
      return word;
    }
    case Setting::Type::flag:
      if (integer != nullptr) return *integer != 0;
      if (std::holds_alternative<bool>(given)) return given;
      break;
    case Setting::Type::integer:
      if (integer != nullptr) return given;
      break;
    case Setting::Type::integers:
      if (const auto* list = std::get_if<Ints>(&given); list != nullptr && !list->empty()) return given;
      break;
    case Setting::Type::real:
    case Setting::Type::scaling:
      if (integer != nullptr) return static_cast<double>(*integer);
      if (const auto* real = std::get_if<double>(&given); real != nullptr && !std::isnan(*real)) {
        // No upper clip is written as the largest float, cut to six digits, or as the largest double.
        return setting.name == "upper_clip" && *real > 3.4e38 ? double{FLT_MAX} : *real;
      }
  }
  reject("a graph with an unreadable {}", setting.name);
}

}  // namespace

const NodeKind& logged_kind(std::string_view descriptor, std::string_view pointwise_mode) {
  const NodeKind* kind = find_node_kind(descriptor, pointwise_mode);
  if (kind == nullptr) reject("a graph with a {}", quoted_word(descriptor));
  return *kind;
}

Node logged_node(const NodeKind& kind, const NodeSource& source) {
  Node node{&kind};
  for (const Port& port : kind.ports) {
    if (std::string name = source.tensor(port); !name.empty()) {
      node.ports[port.name] = std::move(name);
    } else if (port.is_required()) {
      reject("a {} node whose {} the log leaves out", kind.name, port.name);
    }
  }
  for (const Setting& setting : kind.settings) {
    if (!setting_applies(node, setting)) continue;
    if (const std::optional<Value> given = source.setting(setting)) {
      node.set(setting.name, setting_value(setting, *given));
    } else if (setting.always_set && !setting.json.empty()) {
      reject("a {} node whose {} the log leaves out", kind.name, setting.name);
    }
  }
  for (const Port& port : kind.ports) {
    if (!kind.applies(node, port)) node.ports.erase(port.name);
  }
  return node;
}

DType logged_type(std::string_view enumerator) {
  const std::string word = data_types().word_for(enumerator);
  if (word.empty()) reject("{}", quoted_word(enumerator));
  return dtype_named(word);
}

void LoggedGraph::add_knob(std::string_view enumerator, int64_t value) {
  const Strings& names = knob_names();
  const auto found = std::ranges::find(names, replace_all(lower(enumerator), "cudnn_knob_type_", ""));
  if (found == names.end()) return unknown_knobs.push_back(quoted_word(enumerator));
  knobs[found - names.begin()] = value;
}

}  // namespace dnnrepro
