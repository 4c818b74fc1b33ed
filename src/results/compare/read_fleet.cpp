#include <fstream>
#include <map>
#include <set>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "base/error.hpp"
#include "base/own_files.hpp"
#include "base/parallel.hpp"
#include "results/compare/packed_record.hpp"

namespace dnnrepro {
namespace {

// A comparison, or another command's answer, that was saved beside the records is no node.
bool may_be_record(const fs::path& file) {
  std::error_code ignored;
  if (file.extension() != ".json" || file.filename().native().starts_with('.')) return false;
  if (!fs::is_regular_file(file, ignored)) return false;
  std::string head(32, '\0');
  std::ifstream(file).read(head.data(), std::ssize(head));
  const bool is_comparison = has_text(head, "\"fleet\":");  // even without its marker
  return fs::is_empty(file, ignored) || !(is_comparison || is_replaceable(file, {FileKind::answer}));
}

std::string file_stem_of(const PackedRecord& source) { return fs::path(source.name).stem(); }

}  // namespace

PackedRecords read_fleet(const Strings& paths, const Strings& expected_nodes) {
  PackedRecords records;
  std::vector<bool> must_be_usable;
  for (const std::string& path : paths) {
    const size_t known = records.size();
    if (!is_folder(path)) records.push_back({path});
    for (const fs::path& file : list_folder(path)) {
      if (may_be_record(file)) records.push_back({file});
    }
    if (records.size() == known && expected_nodes.empty())
      reject("{} holds no record (*.json)", printable(path));
    must_be_usable.resize(records.size(), !is_folder(path) && expected_nodes.empty());
  }
  RecordPacker packer;
  parallel_for(std::ssize(records), 1, [&](int64_t first, int64_t last) {
    for (PackedRecord& source : std::span(records).subspan(first, last - first)) {
      try {
        source = packer.pack(source.name, read_record(source.name));
      } catch (const InputError& error) {
        source.unusable = error.what();
      }
    }
  });
  for (size_t i = 0; i < records.size(); ++i) {
    if (must_be_usable[i] && !records[i].unusable.empty()) throw InputError(records[i].unusable);
  }
  name_nodes(records, expected_nodes);
  std::set<std::string> nodes;
  for (const PackedRecord& source : records) nodes.insert(source.node);
  for (const std::string& node : expected_nodes) {
    if (nodes.insert(node).second) records.push_back({.unusable = "it left no record", .node = node});
  }
  return records;
}

void name_nodes(PackedRecords& records, const Strings& expected_nodes) {
  const std::set<std::string> expected(expected_nodes.begin(), expected_nodes.end());
  std::map<std::string, int> hosts;
  std::map<std::string, int> stems;
  for (const PackedRecord& source : records) {
    ++hosts[source.record.environment.host];
    ++stems[file_stem_of(source)];
  }
  for (PackedRecord& source : records) {
    const std::string& host = source.record.environment.host;
    const std::string short_host = host.substr(0, host.find('.'));
    const std::string stem = file_stem_of(source);
    const bool file_names_it = stems[stem] == 1 && (expected.contains(stem) || stem == short_host);
    if (!file_names_it && !host.empty() && hosts[host] == 1) {
      source.node = expected.contains(short_host) ? short_host : host;
    } else {
      source.node = stems[stem] == 1 ? stem : source.name;
    }
  }
}

}  // namespace dnnrepro
