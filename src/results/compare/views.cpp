#include "results/compare/views.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "base/error.hpp"

namespace dnnrepro {
namespace {

// Text for people stays short in a large fleet; the JSON has everything.
constexpr size_t kMostNamed = 8;
constexpr int kMostLinesForANode = 10;

using ListedChange = std::pair<const Pairing*, const Difference*>;

std::vector<ListedChange> worst_first(const Comparison& comparison) {
  std::vector<ListedChange> changes;
  for (const Pairing& pairing : comparison.pairings) {
    for (const Difference& difference : pairing.differences) changes.emplace_back(&pairing, &difference);
  }
  std::ranges::stable_sort(changes, {}, [](const ListedChange& change) { return change.second->kind; });
  return changes;
}

Json side_json(const PackedResult* result, const PackedResult* timed) {
  if (result == nullptr) return nullptr;
  Json side{{"observed", name_of(result->common->observed)},
            {"verdict", name_of(result->common->verdict)},
            {"reason", result->common->reason}};
  if (timed != nullptr) side["median_us"] = timed->timing->median_us;
  return side;
}

Json machine_json(const RecordedGpu& machine) {
  return {{"record", machine.source->name},
          {"host", machine.source->record.environment.host},
          {"gpu", machine.gpu}};
}

Json change_json(const Comparison& comparison, const Pairing& pairing, const Difference& difference) {
  Json change{{"id", pairing.id}, {"kind", name_of(difference.kind)}};
  change.update(machine_json(comparison.machines[pairing.machine]));
  change["worse"] = comparison.worse(pairing, difference);
  change["detail"] = difference.detail;
  change["before"] = side_json(pairing.before, pairing.timed_against);
  change["after"] = side_json(pairing.after, pairing.timed_against ? pairing.after : nullptr);
  return change;
}

Strings names_of(const std::vector<const PackedRecord*>& records) {
  Strings names;
  for (const PackedRecord* source : records) names.push_back(source->name);
  return names;
}

std::string first_few(Strings items) {
  if (items.size() > kMostNamed) {
    items[kMostNamed] = fmt::format("and {} more", items.size() - kMostNamed);
    items.resize(kMostNamed + 1);
  }
  return join(items);
}

// "9.19.0 in 7 records; 9.14.0 in node3.json", of the earlier records or of the others.
std::string fleet_values_text(std::vector<EnvironmentDifference::Value> values, bool earlier) {
  for (auto& [value, records] : values)
    std::erase_if(records, [&](const PackedRecord* source) { return source->earlier != earlier; });
  std::ranges::stable_sort(values, std::greater(), [](const auto& value) { return value.records.size(); });
  Strings parts;
  for (const auto& [value, records] : values) {
    if (records.empty()) continue;
    const bool commonest = parts.empty() && records.size() > 1;
    parts.push_back(
        fmt::format("{} in {}", value.empty() ? "(none)" : value,
                    commonest ? counted(std::ssize(records), "record") : first_few(names_of(records))));
  }
  // What differs nearly everywhere, such as a GPU's UUID, marks no node out.
  return parts.size() > kMostNamed ? counted(std::ssize(parts), "different value") : join(parts, "; ");
}

Strings change_lines(const Comparison& comparison) {
  std::vector<ListedChange> listed = worst_first(comparison);
  std::erase_if(listed, [&](const ListedChange& change) { return !comparison.is_listed(*change.first); });
  std::map<const PackedRecord*, int> counts;
  const size_t left_out = std::erase_if(listed, [&](const ListedChange& change) {
    return comparison.nodes.size() > 1 &&
           ++counts[comparison.machines[change.first->machine].source] > kMostLinesForANode;
  });
  size_t width = 0;
  for (const auto& [pairing, difference] : listed) width = std::clamp<size_t>(pairing->id.size(), width, 48);
  for (const auto& [id, reason] : comparison.incomparable_times)
    width = std::clamp<size_t>(id.size(), width, 48);
  Strings lines;
  for (const auto& [pairing, difference] : listed)
    lines.push_back(fmt::format("{:<14} {:<{}}  {}{}", name_of(difference->kind), pairing->id, width,
                                comparison.place_of(*pairing), difference->detail));
  if (left_out > 0)
    lines.push_back(fmt::format("... and {} more on those nodes, which --json lists", with_commas(left_out)));
  for (const auto& [id, reason] : comparison.incomparable_times)
    lines.push_back(
        fmt::format("{:<14} {:<{}}  its time cannot be compared: {}", "incomparable", id, width, reason));
  return lines;
}

Strings weighted_time_lines(const WeightedTime& time) {
  constexpr size_t kMostParts = 3;
  Strings lines{fmt::format(
      "The program's time in cuDNN, by how often it made each call: {} -> {} ({:+.0f}%, margin {:.0f}%){}",
      human_microseconds(time.before_us), human_microseconds(time.after_us),
      100 * (time.after_us / time.before_us - 1), 100 * time.margin_us / time.before_us,
      time.left_out > 0 ? ", without " + counted(time.left_out, "case") : "")};
  for (const WeightedTime::Part& part :
       std::span(time.parts).first(std::min(kMostParts, time.parts.size()))) {
    // The rest are lost in the rounding of the line above.
    if (const double percent = 100 * (part.after_us - part.before_us) / time.before_us;
        std::abs(percent) >= 0.5)
      lines.push_back(fmt::format("{:+.0f}% of that is from {}, made {}", percent, part.id,
                                  counted(part.weight, "time")));
  }
  return lines;
}

Json weighted_time_json(const WeightedTime& time) {
  Json json{{"before_us", time.before_us},
            {"after_us", time.after_us},
            {"margin_us", time.margin_us},
            {"left_out", time.left_out}};
  for (const WeightedTime::Part& part : time.parts)
    json["cases"].push_back({{"id", part.id},
                             {"weight", part.weight},
                             {"before_us", part.before_us},
                             {"after_us", part.after_us}});
  return json;
}

}  // namespace

std::string comparison_title(const Comparison& comparison) {
  const PackedRecords& records = *comparison.records;
  if (comparison.mode == CompareMode::two_records)
    return fmt::format("{} -> {}", records[0].name, records[1].name);
  const auto amount = [&](bool earlier) {
    const auto is_counted = [&](const PackedRecord& source) {
      return source.earlier == earlier && source.unusable.empty();
    };
    return counted(std::ranges::count_if(records, is_counted), "record");
  };
  return comparison.fleet() ? amount(false) : fmt::format("{} -> {}", amount(true), amount(false));
}

std::string comparison_summary(const Comparison& comparison) {
  std::set<std::string_view> ids;
  for (const Pairing& pairing : comparison.pairings) ids.insert(pairing.id);
  std::map<ChangeKind, int> counts;
  for (const auto& [pairing, difference] : worst_first(comparison)) ++counts[difference->kind];
  Strings parts;
  for (const auto& [kind, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(kind)));
  const std::string gpus =
      comparison.machines.size() > 1 ? " on " + counted(std::ssize(comparison.machines), "GPU") : "";
  const auto is_slow = [](const RecordedGpu& machine) { return !machine.slowdown.empty(); };
  if (const int64_t slow = std::ranges::count_if(comparison.machines, is_slow); slow > 0)
    parts.push_back(counted(slow, "GPU") + " slower overall");
  const auto& incomparable = comparison.incomparable_times;
  std::string outcome = join(parts);
  if (parts.empty())
    outcome = !comparison.compared_anything() ? "none ran on both sides"
              : incomparable.empty()          ? "no change"
                                              : "the same results";
  if (!incomparable.empty())
    outcome += fmt::format("; the times of {} cannot be compared", counted(std::ssize(incomparable), "case"));
  return fmt::format("{} compared{}: {}", counted(std::ssize(ids), "case"), gpus, outcome);
}

Strings overall_lines(const Comparison& comparison) {
  Strings lines = comparison.weighted_time ? weighted_time_lines(*comparison.weighted_time) : Strings();
  for (const RecordedGpu& machine : comparison.machines) {
    // A fleet has these in its table.
    if (!machine.slowdown.empty() && !comparison.has_nodes())
      lines.push_back(fmt::format("Slower overall: {}: {}", machine.label, machine.slowdown));
  }
  for (const auto& [machine, cases] : comparison.odd_machines()) {
    if (comparison.silent.contains(machine->source)) continue;
    lines.push_back(fmt::format("Odd one out: {} ({}), in {}", machine->label,
                                machine->source->record.environment.host, counted(cases, "case")));
  }
  return lines;
}

std::string values_text(const Comparison& comparison, const EnvironmentDifference& difference) {
  if (comparison.fleet()) return fleet_values_text(difference.values, false);
  if (comparison.mode == CompareMode::two_fleets)
    return fleet_values_text(difference.values, true) + " -> " + fleet_values_text(difference.values, false);
  Strings parts;
  for (const auto& [value, records] : difference.values) parts.push_back(value.empty() ? "(none)" : value);
  return join(parts, " -> ");
}

std::string comparison_text(const Comparison& comparison) {
  std::string text;
  const auto line = [&](const std::string& content, std::string_view indent = "") {
    text.append(indent).append(printable(content)).append("\n");
  };
  if (comparison.stand_in()) line(std::string(kStandInWarning));
  const bool has_nodes = comparison.has_nodes();
  if (has_nodes) {
    for (const std::string& row : node_table(comparison)) line(row);
    text += "\n";
  }
  line(!has_nodes           ? comparison_title(comparison)
       : comparison.fleet() ? "Each GPU is compared with the typical one: typical -> this one."
                            : "Each node is compared with its own earlier record: before -> after.");
  line(comparison.environment.empty() ? "The environment is the same." : "The environment differs:");
  for (const EnvironmentDifference& difference : comparison.environment) {
    line(fmt::format("{:<13} {}", difference.field, values_text(comparison, difference)), "  ");
  }
  text += "\n";
  const Strings changes = change_lines(comparison);
  for (const std::string& change : changes) line(change);
  if (!changes.empty()) text += "\n";
  for (const std::string& note : comparison.notes) line("note: " + note);
  for (const std::string& overall : overall_lines(comparison)) line(overall);
  line(comparison_summary(comparison));
  if (has_nodes) line(nodes_summary(comparison));
  if (const std::string nodes = drain_list(comparison); has_nodes && !nodes.empty())
    line("To drain: " + nodes);
  return text;
}

Json comparison_json(const Comparison& comparison) {
  Json json{{"format", kRecordFormat},           {"fleet", comparison.fleet()},
            {"stand_in", comparison.stand_in()}, {"worse", comparison.exit_status() == kExitFailed},
            {"notes", comparison.notes},         {"drain", drain_list(comparison)}};
  for (const char* list :
       {"records", "changes", "odd_machines", "environment", "nodes", "incomparable_times", "slow_gpus"})
    json[list] = Json::array();
  for (const PackedRecord& source : *comparison.records) {
    if (!source.name.empty()) json["records"].push_back(source.name);
  }
  for (const auto& [pairing, difference] : worst_first(comparison))
    json["changes"].push_back(change_json(comparison, *pairing, *difference));
  for (const auto& [machine, cases] : comparison.odd_machines())
    json["odd_machines"].emplace_back(machine_json(*machine))["cases"] = cases;
  for (const auto& [field, values] : comparison.environment) {
    Json& listed = json["environment"].emplace_back(Json{{"field", field}})["values"];
    for (const auto& [value, records] : values)
      listed.push_back({{"value", value}, {"records", names_of(records)}});
  }
  for (const NodeVerdict& node : comparison.nodes) {
    json["nodes"].push_back({{"node", node.source->node},
                             {"record", node.source->name.empty() ? Json() : Json(node.source->name)},
                             {"host", node.source->record.environment.host},
                             {"state", name_of(node.state)},
                             {"reason", node.reason},
                             {"drain", node.drain()}});
  }
  for (const auto& [id, reason] : comparison.incomparable_times)
    json["incomparable_times"].push_back({{"id", id}, {"reason", reason}});
  for (const RecordedGpu& machine : comparison.machines) {
    if (!machine.slowdown.empty())
      json["slow_gpus"].emplace_back(machine_json(machine))["detail"] = machine.slowdown;
  }
  json["weighted_time"] = comparison.weighted_time ? weighted_time_json(*comparison.weighted_time) : Json();
  return json;
}

}  // namespace dnnrepro
