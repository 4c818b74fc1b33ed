#include "model/case/known.hpp"

#include <cmath>

#include "model/case/entries.hpp"
#include "model/case/flow.hpp"
#include "model/case/scalars.hpp"
#include "model/case/status.hpp"

namespace dnnrepro {
namespace {

// Damage to memory outside the outputs is excused only where a symptom names it.
const Strings kWrongValueKinds{"value", "non-finite", "unwritten", "written", "invariant"};
const Strings kDamageKinds{"overrun", "changed", "unstable"};

Version read_version(const YamlNode& node) {
  if (const auto version = Version::parse(read_text(node))) return *version;
  reject("'{}' is not a version such as 9.19.0", printable(node.text));
}

Strings read_tensor_names(const YamlNode& node) {
  return read_list(node, [](const YamlNode& item) { return canonical_key(read_text(item)); });
}

std::string read_kind(const YamlNode& node) {
  Strings kinds = kWrongValueKinds;
  append(kinds, kDamageKinds);
  return replace_all(read_choice(node, map_each(kinds, canonical_key)), "_", "-");
}

AxisRange read_range(const YamlNode& node) {
  const std::string text = lower(trim(read_text(node)));
  if (text == "all") return {};
  const auto number = [&](const std::string& digits) {
    const int64_t value = read_integer({.kind = YamlNode::Kind::scalar, .text = digits});
    if (value < 0) reject("'{}' is negative; coordinates count from 0", printable(text));
    return value;
  };
  const size_t dots = text.find("..");
  if (dots == std::string::npos) return {number(text), number(text)};
  const std::string last = text.substr(dots + 2);
  const AxisRange range{number(text.substr(0, dots)), last.empty() ? INT64_MAX : number(last)};
  if (range.last < range.first) reject("'{}' ends before it starts", printable(text));
  return range;
}

std::string range_text(AxisRange range) {
  if (range == AxisRange()) return "all";
  if (range.first == range.last) return std::to_string(range.first);
  return fmt::format("{}..{}", range.first, range.last == INT64_MAX ? "" : std::to_string(range.last));
}

Symptom read_symptom(const YamlNode& node) {
  Symptom symptom;
  for_each_entry(node, [&](const std::string& key, const YamlNode& value) {
    if (key == "tensor" || key == "tensors") {
      symptom.tensors = read_tensor_names(value);
    } else if (key == "at") {
      symptom.at = read_list(value, read_range);
    } else if (key == "kind") {
      symptom.kinds = read_list(value, read_kind);
    } else if (key == "value") {
      symptom.values = read_list(value, read_real);
      if (std::ranges::any_of(symptom.values, [](double v) { return std::isnan(v); }))
        reject("write `kind: non-finite` for NaN");
    } else if (key == "error") {
      symptom.error = read_real(value);
      if (!(symptom.error > 0)) reject("must be above 0");
    } else if (key == "engines") {
      symptom.engines = read_list(value, read_integer);
    } else {
      reject_unknown_key(key, {"tensor", "at", "kind", "value", "error", "engines"});
    }
  });
  if (symptom.tensors.empty()) reject("each needs a tensor, as in {{tensor: y, at: [0, all], kind: value}}");
  return symptom;
}

std::string symptom_text(const Symptom& symptom) {
  const auto one_or_list = [](const Strings& words) {
    return words.size() == 1 ? yaml_text(words[0]) : flow_list(words);
  };
  Fields fields{{"tensor", one_or_list(symptom.tensors)}};
  if (!symptom.at.empty()) fields.emplace_back("at", value_text(map_each(symptom.at, range_text)));
  if (!symptom.kinds.empty()) fields.emplace_back("kind", one_or_list(symptom.kinds));
  if (!symptom.values.empty()) fields.emplace_back("value", value_text(symptom.values));
  if (symptom.error) fields.emplace_back("error", value_text(*symptom.error));
  if (!symptom.engines.empty()) fields.emplace_back("engines", value_text(symptom.engines));
  return flow_map(fields);
}

void complete(Known& known) {
  if (known.verdict.empty()) reject("needs a verdict");
  if (!known.symptoms.empty() && known.verdict != "wrong") reject("only the verdict `wrong` has symptoms");
  if (!known.symptoms.empty() && !known.tensors.empty())
    reject("has both tensors and symptoms; each symptom names its own tensor");
  for (const Symptom& symptom : known.symptoms) {
    for (const std::string& name : symptom.tensors) {
      if (!contains(known.tensors, name)) known.tensors.push_back(name);
    }
  }
  if (known.verdict == "wrong" && known.tensors.empty())
    reject("needs the tensors that are wrong, or its symptoms, so that no other failure hides behind it");
  if (known.verdict == "error" && known.status.empty())
    reject("needs the status, so that no other failure hides behind it");
  if (known.since && known.fixed_in && *known.since >= *known.fixed_in)
    reject("`since` must be before `fixed_in`");
}

}  // namespace

bool Symptom::covers(const std::string& tensor, const std::string& kind,
                     std::optional<int64_t> engine) const {
  return contains(tensors, tensor) &&
         contains(kinds.empty() ? kWrongValueKinds : kinds, kind == "spread" ? "value" : kind) &&
         (engines.empty() || (engine && contains(engines, *engine)));
}

bool Symptom::covers_element(const Ints& coordinates, double value, double expected) const {
  if (coordinates.size() < at.size()) return false;
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (coordinates[axis] < at[axis].first || coordinates[axis] > at[axis].last) return false;
  }
  // A value is written with a few digits, and stored with more.
  const auto holds = [&](double listed) {
    return value == listed || (std::isfinite(listed) && std::abs(value - listed) <= 1e-6 * std::abs(listed));
  };
  return (values.empty() || std::ranges::any_of(values, holds)) &&
         (!error || std::abs(value - expected) <= *error);
}

Known read_known(const YamlNode& node) {
  Known known;
  for_each_entry(node, [&](const std::string& key, const YamlNode& value) {
    if (key == "verdict") {
      known.verdict = read_choice(value, {"wrong", "error", "crash", "hang"});
    } else if (key == "tensors") {
      known.tensors = read_tensor_names(value);
    } else if (key == "symptoms") {
      known.symptoms = read_list(value, read_symptom);
    } else if (key == "engines") {
      known.engines = read_list(value, read_integer);
    } else if (key == "call") {
      known.call = read_text(value);
    } else if (key == "status") {
      known.status = canonical_status(read_text(value));
    } else if (key == "seen") {
      known.seen = read_list(value, [](const YamlNode& item) { return read_version(item).text(); });
    } else if (key == "since" || key == "fixed_in") {
      (key == "since" ? known.since : known.fixed_in) = read_version(value);
    } else {
      reject_unknown_key(
          key, {"verdict", "tensors", "symptoms", "engines", "call", "status", "seen", "since", "fixed_in"});
    }
  });
  complete(known);
  return known;
}

std::string known_text(const Known& known) {
  Fields fields{{"verdict", known.verdict}};
  if (!known.symptoms.empty()) {
    fields.emplace_back("symptoms", value_text(map_each(known.symptoms, symptom_text)));
  } else if (!known.tensors.empty()) {
    fields.emplace_back("tensors", value_text(known.tensors));
  }
  if (!known.engines.empty()) fields.emplace_back("engines", value_text(known.engines));
  if (!known.call.empty()) fields.emplace_back("call", yaml_text(known.call));
  if (!known.status.empty()) fields.emplace_back("status", known.status);
  if (!known.seen.empty()) fields.emplace_back("seen", value_text(known.seen));
  if (known.since) fields.emplace_back("since", known.since->text());
  if (known.fixed_in) fields.emplace_back("fixed_in", known.fixed_in->text());
  return flow_map(fields);
}

}  // namespace dnnrepro
