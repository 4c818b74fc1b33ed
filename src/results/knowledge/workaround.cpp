#include "results/knowledge/workaround.hpp"

#include <nlohmann/json.hpp>

#include "model/case/scalars.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {
namespace {

std::optional<CaseChange> read_change(const KnowledgeRow& row) {
  if (row.find("without") != nullptr) return CaseChange{CaseChange::Kind::reset, row.text("without")};
  if (const Strings parts = split(row.text_or_empty("with"), '='); !parts.empty())
    return CaseChange{CaseChange::Kind::word, parts[0], parts.at(1)};
  if (row.find("cap") != nullptr)
    return CaseChange{CaseChange::Kind::cap, row.text("cap"), {}, row.number("to")};
  if (row.find("pad") != nullptr)
    return CaseChange{CaseChange::Kind::pad, row.text("pad"), {}, row.number("to")};
  return std::nullopt;
}

Workaround read_workaround(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::scalar) return {read_text(node)};
  const KnowledgeRow row(
      node, {"in", "versions", "action", "set", "python", "without", "with", "cap", "pad", "to", "source"});
  Workaround workaround{.action = row.text("action"),
                        .framework = row.text_or_empty("in"),
                        .versions = row.release("versions"),
                        .python = row.text_or_empty("python"),
                        .change = read_change(row)};
  for (const std::string& setting : row.texts("set"))
    workaround.variables[setting.substr(0, setting.find('='))] = setting.substr(setting.find('=') + 1);
  return workaround;
}

}  // namespace

std::vector<Workaround> read_workarounds(const YamlNode& list) { return read_list(list, read_workaround); }

std::vector<Workaround> workarounds_in(std::vector<Workaround> all, std::string_view framework,
                                       const std::optional<Release>& version) {
  std::erase_if(all, [&](const Workaround& each) {
    if (framework.empty() || each.framework.empty()) return false;
    return each.framework != framework || (version && each.versions && !each.versions->overlaps(*version));
  });
  for (Workaround& each : all) {
    if (!framework.empty() || each.framework.empty()) continue;
    each.action = each.action.starts_with("Or ")
                      ? fmt::format("Or, in {}, {}", each.framework, each.action.substr(3))
                      : fmt::format("In {}: {}", each.framework, each.action);
  }
  return all;
}

Strings workaround_texts(const std::vector<Workaround>& all, std::string_view framework,
                         const std::optional<Release>& version) {
  Strings texts;
  for (const Workaround& each : workarounds_in(all, framework, version)) texts.push_back(each.action);
  return texts;
}

std::vector<Workaround> switches_for(std::string_view op) {
  const YamlNode::Entry* entry = knowledge_file("switches").find(op);
  return entry != nullptr ? read_workarounds(*entry->value) : std::vector<Workaround>();
}

std::string Workaround::text() const {
  Strings remarks;
  if (!on_cases.empty()) remarks.push_back(on_cases);
  if (!seen.empty())
    remarks.push_back((!verified   ? "tried, with no proof: "
                       : *verified ? "verified: "
                                   : "it did not help: ") +
                      seen);
  if (!cost.empty()) remarks.push_back(cost);
  return remarks.empty() ? action : action + " (" + join(remarks, "; ") + ")";
}

Json workaround_json(const Workaround& workaround) {
  const auto text = [](const std::string& words) { return words.empty() ? Json() : Json(words); };
  return {{"action", workaround.action},
          {"verified", workaround.verified ? Json(*workaround.verified) : Json()},
          {"seen", text(workaround.seen)},
          {"on_cases", text(workaround.on_cases)},
          {"cost", text(workaround.cost)},
          {"speedup", workaround.speedup ? Json(*workaround.speedup) : Json()}};
}

}  // namespace dnnrepro
