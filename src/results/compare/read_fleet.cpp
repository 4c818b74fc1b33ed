#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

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

// A record that was cut short is no JSON at all, so JSON with no results is someone else's file.
bool is_other_json(const fs::path& file) {
  const Json json = Json::parse(std::ifstream(file), nullptr, false);
  return !json.is_discarded() && !json.contains("results");
}

PackedRecords files_in(const std::string& path, bool may_be_absent) {
  if (!is_folder(path)) {
    if (!is_present(path) && path != "-" && !(may_be_absent && path.ends_with(".json")))
      reject("{} does not exist", printable(path));
    return {{path}};
  }
  PackedRecords records;
  for (const fs::path& file : list_folder(path)) {
    if (may_be_record(file)) records.push_back({file});
  }
  if (records.empty()) reject("{} holds no record (*.json)", printable(path));
  return records;
}

void add_absent_nodes(PackedRecords& records, const Strings& expected_nodes) {
  const auto is_listed_run = [](const PackedRecord& source) {
    return source.unusable.empty() && source.is_confirmed;
  };
  if (!expected_nodes.empty() && std::ranges::none_of(records, is_listed_run))
    reject("--nodes: no record is of a node in this list; one is of {}",
           printable(std::ranges::find(records, "", &PackedRecord::unusable)->node));
  std::set<std::string> nodes;
  for (const PackedRecord& source : records) nodes.insert(source.node);
  for (const std::string& node : expected_nodes) {
    if (nodes.insert(node).second) records.push_back(absent_record(node, true));
  }
}

}  // namespace

PackedRecords read_fleet(const Strings& paths, const Strings& expected_nodes) {
  PackedRecords records;
  for (const std::string& path : paths)
    std::ranges::move(files_in(path, !expected_nodes.empty()), std::back_inserter(records));
  RecordPacker packer;
  parallel_for(std::ssize(records), 1, [&](int64_t index, int64_t /*last*/) {
    PackedRecord& source = records[index];
    try {
      source = packer.pack(source.name, read_record(source.name));
    } catch (const InputError& error) {
      source.unusable = error.what();
    }
  });
  for (PackedRecord& source : records) {
    if (source.unusable.empty()) continue;
    if (expected_nodes.empty() && contains(paths, source.name)) throw InputError(source.unusable);
    if (is_other_json(source.name)) source.ignored = "it is no record";
  }
  if (std::ranges::count(records, "", &PackedRecord::unusable) == 0)
    reject("no record can be read: {}", records.at(0).unusable);
  name_nodes(records, expected_nodes);
  add_absent_nodes(records, expected_nodes);
  return records;
}

}  // namespace dnnrepro
