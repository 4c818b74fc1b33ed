#pragma once

#include "doctor/rules/support_table.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {

// A knowledge row that holds versions, GPUs and further rows.
class TableRow : public KnowledgeRow {
 public:
  using KnowledgeRow::KnowledgeRow;

  bool is_true(std::string_view key) const { return text_or_empty(key) == "true"; }
  int number(std::string_view key) const { return find(key) != nullptr ? std::stoi(text(key)) : 0; }

  std::vector<TableRow> rows(std::string_view key, const Strings& keys) const {
    std::vector<TableRow> found;
    for (const YamlNode::Pointer& item : node(key).items) found.emplace_back(*item, keys);
    return found;
  }

  // One version, or [first, last].
  std::optional<Release> release(std::string_view key) const {
    const Strings ends = texts(key);
    if (ends.empty()) return std::nullopt;
    return Release::spanning(Release::parse(ends.front()).value(), Release::parse(ends.back()).value());
  }

  std::optional<GpuRange> gpus() const {
    const Strings ends = texts("gpus");
    if (ends.empty()) return std::nullopt;
    return GpuRange{std::stoi(ends.front()), std::stoi(ends.back())};
  }
};

}  // namespace dnnrepro
