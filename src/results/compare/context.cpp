// Background for a comparison: how the environments differ, and what was left out.

#include <fmt/core.h>

#include <set>

#include "results/compare/compare.hpp"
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

Strings caveats_on(const Pairing& pairing) {
  Strings caveats;
  if (pairing.before == nullptr || pairing.after == nullptr) return caveats;
  if (pairing.differences.empty() && is_failure(pairing.before->common->verdict) &&
      is_failure(pairing.after->common->verdict))
    caveats.emplace_back("failing on both sides, which is not a change.");
  if (pairing.incomparable_time != nullptr)
    caveats.push_back(fmt::format("{}, so speed was not compared.", pairing.incomparable_time));
  if (pairing.bits_vary)
    caveats.emplace_back(
        "with other bits on some GPUs, and no clear odd one; `run --repeat 20` shows whether they repeat.");
  if (pairing.timed_against == nullptr) return caveats;
  if (!pairing.after->timing->careful)
    caveats.emplace_back("timed by `run`, which shows only large changes; `bench` shows small ones.");
  if (!pairing.after->timing->disturbances.empty() || !pairing.timed_against->timing->disturbances.empty())
    caveats.emplace_back("timed on a throttled or shared GPU, so only large changes show.");
  return caveats;
}

}  // namespace

std::vector<EnvironmentDifference> environment_differences(const Comparison& comparison) {
  std::vector<EnvironmentDifference> fields;
  std::map<const PackedRecord*, std::map<std::string, std::string>> facts;
  for (const PackedRecord& source : *comparison.records) {
    if (!source.unusable.empty() || comparison.silent.contains(&source)) continue;
    for (const auto& [field, value] : comparable_facts(source.record, comparison.has_nodes())) {
      facts[&source].emplace(field, value);
      if (std::ranges::count(fields, field, &EnvironmentDifference::field) == 0)
        fields.push_back({field, {}});
    }
  }
  for (auto& [field, values] : fields) {
    for (auto& [source, own] : facts) {
      auto same = std::ranges::find(values, own[field], &EnvironmentDifference::Value::text);
      if (same == values.end()) same = values.insert(same, {own[field], {}});
      same->records.push_back(source);
    }
    std::ranges::stable_sort(values, std::greater(), [](const auto& value) { return value.records.size(); });
  }
  std::erase_if(fields, [](const EnvironmentDifference& field) { return field.values.size() < 2; });
  return fields;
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
    if (source.record.interrupted && !comparison.has_nodes())
      notes.push_back(source.name + " is from an interrupted run.");
  }
  for (const NodeVerdict& node : comparison.nodes) {
    if (node.is_own && !node.drain() && comparison.has_nodes())
      notes.push_back(
          node.source->node +
          " is not known to be a node's name, so the list to drain lacks it; --nodes confirms names.");
  }
  if (!comparison.compared_anything())
    notes.emplace_back("No case ran on both sides, so this comparison says nothing about cuDNN.");
  std::map<std::string, std::set<std::string_view>> cases;
  for (const Pairing& pairing : comparison.pairings) {
    for (const std::string& caveat : caveats_on(pairing)) cases[caveat].insert(pairing.id);
  }
  for (const auto& [caveat, ids] : cases)
    notes.push_back(fmt::format("{}: {}", counted(std::ssize(ids), "case"), caveat));
  return notes;
}

}  // namespace dnnrepro
