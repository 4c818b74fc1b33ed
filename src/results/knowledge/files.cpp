#include "results/knowledge/files.hpp"

#include <map>
#include <mutex>

#include "model/case/scalars.hpp"

namespace dnnrepro {

const YamlNode& knowledge_file(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, YamlNode::Pointer> parsed;
  const std::string file = fmt::format("{}.yaml", name);
  const std::lock_guard lock(mutex);
  for (const EmbeddedFile& embedded :
       parsed.contains(file) ? std::vector<EmbeddedFile>() : knowledge_files()) {
    if (embedded.name == file) parsed[file] = parse_yaml(std::string(embedded.text)).at(0);
  }
  return *parsed.at(file);
}

KnowledgeRow::KnowledgeRow(const YamlNode& row, const Strings& keys) : row_(row) {
  for (const YamlNode::Entry& entry : row.entries) {
    if (!contains(keys, entry.key))
      reject("knowledge, line {}: unknown key '{}'; {}", entry.line, entry.key, suggest(entry.key, keys));
  }
}

const YamlNode* KnowledgeRow::find(std::string_view key) const {
  const YamlNode::Entry* entry = row_.find(key);
  return entry != nullptr ? entry->value.get() : nullptr;
}

const YamlNode& KnowledgeRow::node(std::string_view key) const {
  const YamlNode* found = find(key);
  if (found == nullptr) reject("knowledge, line {}: the row needs '{}'", row_.line, key);
  return *found;
}

std::string KnowledgeRow::text(std::string_view key) const { return read_text(node(key)); }

std::string KnowledgeRow::text_or_empty(std::string_view key) const {
  return find(key) != nullptr ? text(key) : "";
}

Strings KnowledgeRow::texts(std::string_view key) const {
  return find(key) != nullptr ? read_list(*find(key), read_text) : Strings();
}

int64_t KnowledgeRow::number(std::string_view key, int64_t fallback) const {
  return find(key) != nullptr ? read_integer(*find(key)) : fallback;
}

std::optional<Release> KnowledgeRow::release(std::string_view key) const {
  const Strings ends = texts(key);
  if (ends.empty()) return std::nullopt;
  return Release::spanning(Release::parse(ends.front()).value(), Release::parse(ends.back()).value());
}

const YamlNode& knowledge_section(std::string_view file, std::string_view section) {
  const YamlNode::Entry* entry = knowledge_file(file).find(section);
  if (entry == nullptr) reject("knowledge/{}.yaml needs '{}'", file, section);
  return *entry->value;
}

std::vector<KnowledgeRow> knowledge_rows(std::string_view file, std::string_view section,
                                         std::string_view keys) {
  return read_list(knowledge_section(file, section),
                   [&](const YamlNode& row) { return KnowledgeRow(row, split(keys, ' ')); });
}

}  // namespace dnnrepro
