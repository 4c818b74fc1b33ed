#include "results/compare/context.hpp"

#include <fmt/core.h>

#include <set>

#include "results/compare/host_list.hpp"
#include "results/compare/node_views.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {
namespace {

// Libraries are compared by their files' names, which carry their versions; cudnn_folder gives the place.
NamedTexts comparable_facts(const Record& record, bool fleet) {
  NamedTexts facts = environment_facts(record);
  std::erase_if(facts, [&](const auto& fact) {
    return fact.first == "libraries" || fact.first == "other_cudnns" || (fleet && fact.first == "host");
  });
  std::set<std::string> memories;
  for (const Gpu& gpu : record.environment.gpus)
    memories.insert(human_bytes(static_cast<double>(gpu.total_bytes)));
  facts.emplace_back("gpu_memory", join(Strings(memories.begin(), memories.end())));
  std::map<std::string, std::set<std::string>> libraries;
  std::set<std::string> cudnn_folders;
  for (const std::string& path : record.environment.libraries) {
    const std::string name = fs::path(path).filename();
    // cuDNN's parts and the driver's library only repeat versions that are listed already.
    if (name.starts_with("libcudnn")) {
      cudnn_folders.insert(fs::path(path).parent_path());
    } else if (!name.starts_with("libcuda.")) {
      libraries[name.substr(0, name.find(".so"))].insert(name);
    }
  }
  for (const auto& [stem, names] : libraries) {
    facts.emplace_back(stem, join(Strings(names.begin(), names.end())));
  }
  if (cudnn_folders.size() > 1)
    facts.emplace_back("cudnn_mixed_from", join(Strings(cudnn_folders.begin(), cudnn_folders.end())));
  return facts;
}

template <class Predicate>
int64_t count_cases(const Comparison& comparison, Predicate predicate) {
  std::set<std::string_view> ids;
  for (const Pairing& pairing : comparison.pairings) {
    if (pairing.before && pairing.after && predicate(pairing, *pairing.before, *pairing.after))
      ids.insert(pairing.id);
  }
  return std::ssize(ids);
}

}  // namespace

std::vector<EnvironmentDifference> environment_differences(const Comparison& comparison) {
  Strings fields;
  std::vector<std::map<std::string, std::string>> tables;
  Strings names;
  const std::set<const PackedRecord*> silent = silent_records(comparison);
  for (const PackedRecord& source : *comparison.records) {
    if (!source.unusable.empty() || silent.contains(&source)) continue;
    names.push_back(source.name);
    const NamedTexts facts = comparable_facts(source.record, comparison.mode != CompareMode::two_records);
    tables.emplace_back(facts.begin(), facts.end());
    for (const auto& [field, value] : facts) {
      if (!contains(fields, field)) fields.push_back(field);
    }
  }
  std::vector<EnvironmentDifference> differences;
  for (const std::string& field : fields) {
    std::vector<std::pair<std::string, Strings>> values;
    for (size_t i = 0; i < tables.size(); ++i) {
      const std::string& value = tables[i][field];
      const auto seen =
          std::find_if(values.begin(), values.end(), [&](const auto& entry) { return entry.first == value; });
      (seen == values.end() ? values.emplace_back(value, Strings{}) : *seen).second.push_back(names[i]);
    }
    std::stable_sort(values.begin(), values.end(),
                     [](const auto& a, const auto& b) { return a.second.size() > b.second.size(); });
    if (values.size() > 1) differences.push_back({field, std::move(values)});
  }
  return differences;
}

Strings comparison_notes(const Comparison& comparison) {
  Strings notes;
  std::set<std::string> models;
  for (const RecordedGpu& machine : comparison.machines) {
    if (!machine.model.empty()) models.insert(machine.model);
  }
  if (comparison.fleet() && models.size() > 1)
    notes.emplace_back("Speed and accuracy are compared only between GPUs of one model.");
  for (const PackedRecord& source : *comparison.records) {
    if (source.record.interrupted && comparison.mode == CompareMode::two_records)
      notes.push_back(source.name + " is from an interrupted run.");
  }
  for (const NodeVerdict& node : comparison.nodes) {
    if (node.drain && !is_host_name(node.source->node) && comparison.mode != CompareMode::two_records)
      notes.push_back(node.source->node + " is no host name, so the list of nodes to drain lacks it.");
  }
  const auto note = [&](std::string_view text, auto predicate) {
    if (const int64_t count = count_cases(comparison, predicate))
      notes.push_back(fmt::format("{}: {}", counted(count, "case"), text));
  };
  if (!comparison.compared_anything()) {
    notes.emplace_back("No case ran on both sides, so this comparison says nothing about cuDNN.");
  }
  note("failing on both sides, which is not a change.", [](auto& pairing, auto& before, auto& after) {
    return pairing.differences.empty() && is_failure(before.common->verdict) &&
           is_failure(after.common->verdict);
  });
  std::map<std::string_view, std::set<std::string_view>> incomparable;
  for (const Pairing& pairing : comparison.pairings) {
    if (pairing.incomparable_time != nullptr) incomparable[pairing.incomparable_time].insert(pairing.id);
  }
  for (const auto& [reason, ids] : incomparable)
    notes.push_back(
        fmt::format("{}: {}, so speed was not compared.", counted(std::ssize(ids), "case"), reason));
  note("timed by `run`, which shows only large changes; `bench` shows small ones.",
       [](auto& pairing, auto&, auto& after) { return pairing.timed_against && !after.timing->careful; });
  note("timed on a throttled or shared GPU, so only large changes show.",
       [](auto& pairing, auto&, auto& after) {
         return pairing.timed_against &&
                !(after.timing->disturbances.empty() && pairing.timed_against->timing->disturbances.empty());
       });
  return notes;
}

}  // namespace dnnrepro
