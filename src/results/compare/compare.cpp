#include "results/compare/compare.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {
namespace {

std::vector<RecordedGpu> machines_in(const PackedRecord& source) {
  if (!source.unusable.empty()) return {};
  std::map<int, RecordedGpu> by_gpu;
  if (source.results.empty()) by_gpu.try_emplace(0);
  for (const PackedResult& result : source.results) {
    const Result& common = *result.common;
    if (!by_gpu[common.gpu].results.emplace(common.id, &result).second)
      reject("{} holds two results of {} on GPU {}", source.name, printable(common.id), common.gpu);
  }
  std::vector<RecordedGpu> machines;
  for (auto& [gpu, machine] : by_gpu) {
    machines.push_back({&source, gpu,
                        by_gpu.size() > 1 ? fmt::format("{} GPU {}", source.name, gpu) : source.name,
                        gpu_name(source.record, gpu), std::move(machine.results)});
  }
  return machines;
}

void add_ids(std::set<std::string_view>& ids, const RecordedGpu& machine) {
  for (const auto& [id, result] : machine.results) ids.insert(id);
}

// A result with its measurements at hand, so that it is unpacked once for all that it is compared with.
struct Side {
  Side(const PackedResult* result = nullptr)
      : packed(result), whole(result != nullptr ? result->unpacked() : Result()) {}

  const PackedResult* packed;
  Result whole;
};

// What a result is measured against. In a fleet these may come from different machines.
struct Baseline {
  Side outcome;
  Side accuracy;
  Side speed;
};

Pairing pair_with(const Baseline& baseline, size_t machine, std::string_view id, const Side& side) {
  Pairing pairing{machine, id, baseline.outcome.packed, side.packed};
  const Result& before = baseline.outcome.whole;
  const Result& after = side.whole;
  const auto add = [&](const std::optional<Difference>& difference) {
    if (difference) pairing.differences.push_back(*difference);
  };
  if (pairing.before == nullptr) {
    // A fault such as a missing GPU adds a result of its own, which a healthy record lacks.
    add(Difference{after.blames_environment() ? ChangeKind::broken : ChangeKind::added, outcome_text(after)});
  } else if (pairing.after == nullptr) {
    add(Difference{ChangeKind::removed, "it has no result"});
  } else if (!same_workload(before, after)) {
    add(Difference{ChangeKind::removed, "the ID now names another workload"});
    add(Difference{ChangeKind::added, outcome_text(after)});
  } else {
    pairing.ran_on_both_sides = tested_cudnn(before) && tested_cudnn(after);
    add(outcome_difference(before, after));
    add(accuracy_difference(baseline.accuracy.whole, after));
    pairing.incomparable_time = why_times_do_not_compare(baseline.speed.whole, after);
    if (pairing.incomparable_time == nullptr && times_compare(baseline.speed.whole, after)) {
      pairing.timed_against = baseline.speed.packed;
      add(speed_difference(baseline.speed.whole, after));
    }
  }
  return pairing;
}

void pair_machines(Comparison& comparison, const RecordedGpu& before, const RecordedGpu& after) {
  const PackedRecord& later = *after.source;
  const bool gpu_gone = after.results.empty() && after.gpu >= std::ssize(later.record.environment.gpus) &&
                        !later.results.empty();
  std::set<std::string_view> ids;
  add_ids(ids, before);
  add_ids(ids, after);
  for (const std::string_view id : ids) {
    const Side earlier = before.find(id);
    Pairing pairing = pair_with({earlier, earlier, earlier}, comparison.machines.size(), id, after.find(id));
    if (gpu_gone && earlier.whole.observed != Verdict::skipped) {
      pairing.differences = {{ChangeKind::now_skipped, fmt::format("GPU {} is gone", after.gpu)}};
    }
    comparison.pairings.push_back(std::move(pairing));
  }
  comparison.machines.push_back({after.source, after.gpu, after.label, after.model});
}

// If the earlier record has one GPU, every later GPU is compared with it. Otherwise they pair by number.
void compare_in_time(Comparison& comparison, const PackedRecord& earlier, const PackedRecord& later) {
  if (!later.unusable.empty()) return;
  const std::vector<RecordedGpu> befores = machines_in(earlier);
  const std::vector<RecordedGpu> afters = machines_in(later);
  for (const RecordedGpu& after : afters) {
    const auto before =
        befores.size() == 1 ? befores.begin() : std::ranges::find(befores, after.gpu, &RecordedGpu::gpu);
    pair_machines(comparison, before == befores.end() ? RecordedGpu{} : *before, after);
  }
  for (const RecordedGpu& before : befores) {
    if (befores.size() > 1 && std::ranges::count(afters, before.gpu, &RecordedGpu::gpu) == 0)
      pair_machines(comparison, before,
                    {&later, before.gpu, fmt::format("{} GPU {}", later.name, before.gpu)});
  }
}

// One result with the commonest outcome, the healthiest on a tie; null if most machines lack the case.
const PackedResult* commonest_outcome(const std::vector<RecordedGpu>& machines, std::string_view id) {
  struct Group {
    const PackedResult* first;
    std::string outcome;
    size_t size = 0;
  };
  std::vector<Group> groups;
  size_t lacking = 0;
  for (const RecordedGpu& machine : machines) {
    const PackedResult* result = machine.find(id);
    if (result == nullptr) {
      ++lacking;
      continue;
    }
    const std::string outcome = outcome_of(*result->common);
    const auto group = std::ranges::find_if(groups, [&](const Group& alike) {
      return alike.outcome == outcome && same_workload(*alike.first->common, *result->common);
    });
    if (group == groups.end()) {
      groups.push_back({result, outcome, 1});
    } else {
      ++group->size;
    }
  }
  if (2 * lacking > machines.size()) return nullptr;
  const auto weight = [](const Group& group) {
    const Result& result = *group.first->common;
    return std::tuple(group.size, result.observed == Verdict::pass, !is_failure(result.verdict),
                      result.observed != Verdict::skipped);
  };
  return std::ranges::max_element(groups, {}, weight)->first;
}

// Takes the lower median, so that of two machines the better one is the baseline.
const PackedResult* median_result(std::vector<const PackedResult*> results,
                                  double (*measure)(const PackedResult*)) {
  if (results.empty()) return nullptr;
  const auto middle = results.begin() + (std::ssize(results) - 1) / 2;
  std::ranges::nth_element(results, middle, {}, measure);
  return *middle;
}

double median_time_of(const PackedResult* result) { return result->timing->median_us; }

double worst_ratio_of(const PackedResult* result) {
  double worst = 0;
  for (const auto& [error, limit] : result->errors) worst = std::max(worst, error > 0 ? error / limit : 0);
  return worst;
}

// Speed and accuracy depend on the GPU's model, so each model has its own baseline.
std::map<std::string_view, Baseline> baselines_by_model(const std::vector<RecordedGpu>& machines,
                                                        std::string_view id) {
  const PackedResult* commonest = commonest_outcome(machines, id);
  std::map<std::string_view, std::vector<const PackedResult*>> passes;
  for (const RecordedGpu& machine : machines) {
    std::vector<const PackedResult*>& peers = passes[machine.model];
    const PackedResult* result = machine.find(id);
    if (commonest && result && is_right(result->common->observed) &&
        same_workload(*commonest->common, *result->common))
      peers.push_back(result);
  }
  std::map<std::string_view, Baseline> baselines;
  for (auto& [model, peers] : passes) {
    const PackedResult* accuracy = median_result(peers, worst_ratio_of);
    std::erase_if(peers, [](const PackedResult* result) { return !has_time(result->timing); });
    baselines[model] = {commonest, accuracy, median_result(peers, median_time_of)};
  }
  return baselines;
}

std::vector<Pairing> pairings_of(std::string_view id, const std::vector<RecordedGpu>& machines) {
  const std::map<std::string_view, Baseline> baselines = baselines_by_model(machines, id);
  std::vector<Pairing> pairings;
  for (size_t index = 0; index < machines.size(); ++index) {
    const Baseline& baseline = baselines.at(machines[index].model);
    const PackedResult* result = machines[index].find(id);
    if (baseline.outcome.packed || result) pairings.push_back(pair_with(baseline, index, id, result));
  }
  return pairings;
}

void compare_equals(Comparison& comparison) {
  std::set<std::string_view> ids;
  size_t results = 0;
  for (const PackedRecord& source : *comparison.records) {
    results += source.results.size();
    for (RecordedGpu& machine : machines_in(source))
      add_ids(ids, comparison.machines.emplace_back(std::move(machine)));
  }
  comparison.pairings.reserve(results);
  // A few cases at a time, since their pairings are held twice until they are moved.
  constexpr size_t kCasesAtOnce = 32;
  const std::vector<std::string_view> ordered(ids.begin(), ids.end());
  for (size_t first = 0; first < ordered.size(); first += kCasesAtOnce) {
    std::vector<std::vector<Pairing>> by_case(std::min(kCasesAtOnce, ordered.size() - first));
    parallel_for(std::ssize(by_case), 1, [&](int64_t index, int64_t /*last*/) {
      by_case[index] = pairings_of(ordered[first + index], comparison.machines);
    });
    for (std::vector<Pairing>& pairings : by_case)
      std::ranges::move(pairings, std::back_inserter(comparison.pairings));
  }
}

void compare_each_node_in_time(Comparison& comparison) {
  const PackedRecord none{.unusable = "it has no earlier record"};
  for (const PackedRecord& source : *comparison.records) {
    if (source.earlier) continue;
    const PackedRecord* earlier = comparison.earlier_record_of(source);
    compare_in_time(comparison, earlier != nullptr ? *earlier : none, source);
  }
}

Comparison compared(CompareMode mode, PackedRecords records) {
  Comparison comparison{mode};
  // Two records are a before and an after, though they come from one node.
  if (comparison.has_nodes()) {
    for (const PackedRecord& source : records) {
      if (!source.ignored.empty())
        comparison.notes.push_back(fmt::format("{} is left out: {}.", source.name, source.ignored));
    }
    std::erase_if(records, [](const PackedRecord& source) { return !source.ignored.empty(); });
  }
  comparison.records = std::make_shared<const PackedRecords>(std::move(records));
  if (mode == CompareMode::fleet) compare_equals(comparison);
  if (mode == CompareMode::two_fleets) compare_each_node_in_time(comparison);
  if (mode == CompareMode::two_records)
    compare_in_time(comparison, comparison.records->at(0), comparison.records->at(1));
  excuse_common_scatter(comparison);
  find_slow_gpus(comparison);
  find_different_bits(comparison);
  comparison.weighted_time = weighted_time_of(comparison);
  comparison.nodes = judge_nodes(comparison);
  for (const NodeVerdict& node : comparison.nodes) {
    // Where there is one node, its cases are what the reader asked for.
    if (node.is_silent() && comparison.nodes.size() > 1) comparison.silent.insert(node.source);
  }
  for (const Pairing& pairing : comparison.pairings) {
    if (pairing.incomparable_time != nullptr)
      comparison.incomparable_times.emplace(pairing.id, pairing.incomparable_time);
  }
  comparison.environment = environment_differences(comparison);
  std::ranges::move(comparison_notes(comparison), std::back_inserter(comparison.notes));
  return comparison;
}

}  // namespace

const PackedResult* RecordedGpu::find(std::string_view id) const {
  const auto found = results.find(id);
  return found == results.end() ? nullptr : found->second;
}

const PackedRecord* Comparison::earlier_record_of(const PackedRecord& later) const {
  const PackedRecord* found = nullptr;
  for (const PackedRecord& source : *records) {
    if (!source.earlier) break;
    if (has_nodes() && source.node != later.node) continue;
    // A node may have a record for each of its GPUs.
    if (found == nullptr || fs::path(source.name).filename() == fs::path(later.name).filename())
      found = &source;
  }
  return found;
}

bool Comparison::stand_in() const {
  return std::ranges::any_of(*records,
                             [](const PackedRecord& source) { return source.record.environment.stand_in; });
}

bool Comparison::worse(const Pairing& pairing, const Difference& difference) const {
  // In a fleet, a lone pass counts as worse too, since it shows that the other machines have a problem.
  const bool others_fail =
      fleet() && difference.kind == ChangeKind::fixed && is_failure(pairing.before->common->verdict);
  return is_worse(difference.kind) || others_fail;
}

bool Comparison::any_worse() const {
  for (const Pairing& pairing : pairings) {
    for (const Difference& difference : pairing.differences) {
      if (worse(pairing, difference)) return true;
    }
  }
  return std::ranges::any_of(machines, [](const RecordedGpu& machine) { return !machine.slowdown.empty(); });
}

bool Comparison::compared_anything() const {
  return std::ranges::any_of(pairings, &Pairing::ran_on_both_sides);
}

int Comparison::exit_status() const {
  const auto is_interrupted = [](const PackedRecord& source) { return source.record.interrupted; };
  if (any_worse() || std::ranges::any_of(*records, is_interrupted)) return kExitFailed;
  if (mode == CompareMode::two_records) return compared_anything() ? kExitFine : kExitAllSkipped;
  const auto is_fine = [](const NodeVerdict& node) { return node.state == NodeState::fine; };
  return std::ranges::all_of(nodes, is_fine) ? kExitFine : kExitFailed;
}

std::vector<std::pair<const RecordedGpu*, int>> Comparison::odd_machines() const {
  if (!fleet()) return {};
  std::map<const RecordedGpu*, int> counts;
  for (const Pairing& pairing : pairings) {
    if (!pairing.differences.empty()) ++counts[&machines[pairing.machine]];
  }
  std::vector<std::pair<const RecordedGpu*, int>> odd(counts.begin(), counts.end());
  std::stable_sort(odd.begin(), odd.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  return odd;
}

Comparison compare_packed(PackedRecords records, bool as_fleet) {
  if (records.size() == 2 && !as_fleet) {
    records[0].earlier = true;
    return compared(CompareMode::two_records, std::move(records));
  }
  Comparison comparison = compare_nodes(std::move(records));
  if (comparison.machines.size() < 2)
    reject("compare needs two records, or one made with --gpu all on several GPUs");
  return comparison;
}

Comparison compare_records(const std::vector<NamedRecord>& records, bool as_fleet) {
  RecordPacker packer;
  PackedRecords packed;
  for (const NamedRecord& source : records) packed.push_back(packer.pack(source.name, source.record));
  name_nodes(packed);
  return compare_packed(std::move(packed), as_fleet);
}

Comparison compare_nodes(PackedRecords records) { return compared(CompareMode::fleet, std::move(records)); }

Comparison compare_fleets(PackedRecords earlier, PackedRecords later) {
  std::set<std::string> nodes;
  for (const PackedRecord& source : later) {
    if (source.ignored.empty()) nodes.insert(source.node);
  }
  for (PackedRecord& source : earlier) {
    source.earlier = true;
    if (source.ignored.empty() && nodes.insert(source.node).second)
      later.push_back(absent_record(source.node, source.is_confirmed));
  }
  std::ranges::move(later, std::back_inserter(earlier));
  return compared(CompareMode::two_fleets, std::move(earlier));
}

}  // namespace dnnrepro
