#pragma once

#include "base/embedded_file.hpp"
#include "model/case/yaml.hpp"
#include "results/knowledge/release.hpp"

namespace dnnrepro {

// Generated from knowledge/ by the build.
std::vector<EmbeddedFile> knowledge_files();

// knowledge/NAME.yaml, parsed when it is first asked for.
const YamlNode& knowledge_file(std::string_view name);

// One row of such a file. These throw InputError, which the tests would meet first.
class KnowledgeRow {
 public:
  // No other key may be there.
  KnowledgeRow(const YamlNode& row, const Strings& keys);

  const YamlNode* find(std::string_view key) const;
  const YamlNode& node(std::string_view key) const;  // it must be there
  std::string text(std::string_view key) const;      // it must be there
  std::string text_or_empty(std::string_view key) const;
  Strings texts(std::string_view key) const;  // a list, one text, or nothing
  bool is_true(std::string_view key) const { return text_or_empty(key) == "true"; }
  int64_t number(std::string_view key, int64_t fallback = 0) const;
  std::optional<Release> release(std::string_view key) const;  // one version, [first, last], or nothing

 private:
  const YamlNode& row_;
};

// A section of knowledge/FILE.yaml, which must be there.
const YamlNode& knowledge_section(std::string_view file, std::string_view section);
// Its rows. `keys` are separated by spaces.
std::vector<KnowledgeRow> knowledge_rows(std::string_view file, std::string_view section,
                                         std::string_view keys);

}  // namespace dnnrepro
