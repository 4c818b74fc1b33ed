// Decides which node each record of a fleet stands for.

#include <set>

#include "results/compare/packed_record.hpp"

namespace dnnrepro {
namespace {

std::string file_stem_of(const PackedRecord& source) { return fs::path(source.name).stem(); }

std::string short_host_of(const PackedRecord& source) {
  const std::string& host = source.record.environment.host;
  return host.substr(0, host.find('.'));
}

// By their addresses too, since CUDA_VISIBLE_DEVICES renumbers them.
std::set<std::string> gpus_tested_in(const PackedRecord& source) {
  const std::vector<Gpu>& gpus = source.record.environment.gpus;
  std::set<std::string> tested;
  for (const PackedResult& result : source.results) {
    const auto gpu = std::ranges::find(gpus, result.common->gpu, &Gpu::index);
    tested.insert(gpu != gpus.end() && !gpu->pci.empty() ? gpu->pci : std::to_string(result.common->gpu));
  }
  return tested;
}

void ignore_replaced_runs(PackedRecords& records) {
  std::map<std::string, std::vector<PackedRecord*>> runs;
  for (PackedRecord& source : records) {
    if (source.unusable.empty()) runs[source.node].push_back(&source);
  }
  for (const auto& [node, own] : runs) {
    for (PackedRecord* old : own) {
      for (const PackedRecord* other : own) {
        if (other->record.started > old->record.started &&
            std::ranges::includes(gpus_tested_in(*other), gpus_tested_in(*old)))
          old->ignored = other->name + " is a later run on the same GPUs";
      }
    }
  }
}

}  // namespace

void name_nodes(PackedRecords& records, const Strings& expected_nodes) {
  const std::set<std::string> expected(expected_nodes.begin(), expected_nodes.end());
  std::map<std::string, int> hosts;
  std::map<std::string, int> stems;
  std::set<std::string> hosts_with_own_file;
  for (const PackedRecord& source : records) {
    ++hosts[source.record.environment.host];
    ++stems[file_stem_of(source)];
    if (file_stem_of(source) == short_host_of(source))
      hosts_with_own_file.insert(source.record.environment.host);
  }
  for (PackedRecord& source : records) {
    const std::string& host = source.record.environment.host;
    const std::string stem = file_stem_of(source);
    source.is_confirmed = true;
    if (expected.contains(stem) || expected.contains(host)) {
      source.node = expected.contains(stem) ? stem : host;
    } else if (expected.contains(short_host_of(source))) {
      source.node = short_host_of(source);
    } else if (!host.empty() && (hosts[host] == 1 || hosts_with_own_file.contains(host))) {
      source.node = hosts_with_own_file.contains(host) ? short_host_of(source) : host;
      source.is_confirmed = expected.empty();
    } else {  // containers may all give one host name
      source.node = stems[stem] == 1 ? stem : source.name;
      source.is_confirmed = false;
      if (!source.unusable.empty() && !expected.empty())
        source.ignored = "it is no record, and names no node";
    }
    if (expected.contains(stem)) source.ignored.clear();
  }
  ignore_replaced_runs(records);
}

}  // namespace dnnrepro
