#include "doctor/rules/known_cause.hpp"

#include <fmt/args.h>

#include "doctor/rules/build.hpp"

namespace dnnrepro {
namespace {

SetUp read_set_up(const KnowledgeRow& row) {
  return {row.text_or_empty("framework"), row.release("versions"), row.release("cudnn"), row.release("cuda"),
          gpus_in(row)};
}

Finding read_finding(const KnowledgeRow& row) {
  const std::string severity = row.text_or_empty("severity");
  return {row.text_or_empty("code"), severity == "info" ? Severity::info : error_if(severity.empty()),
          certain_if(row.is_true("certain")), row.text("message")};
}

KnownCause read_cause(const KnowledgeRow& row) {
  KnownCause cause{.finding = read_finding(row),
                   .workarounds = read_workarounds(row.node("workarounds")),
                   .needs = read_set_up(row),
                   .warns = row.is_true("warn"),
                   .line = join(row.texts("line"), "|"),
                   .with = join(row.texts("with"), "|"),
                   .text = row.texts("text"),
                   .without = join(row.texts("without"), "|"),
                   .op = row.text_or_empty("op"),
                   .statuses = row.texts("statuses"),
                   .last_resort = row.is_true("last_resort")};
  cause.finding.sources = row.texts("source");
  cause.finding.cases = row.texts("cases");
  if (const YamlNode* unless = row.find("unless"))
    cause.unless = read_set_up({*unless, {"framework", "versions", "cudnn", "cuda", "gpus"}});
  return cause;
}

std::vector<KnownCause> read_causes(const char* file, const char* section) {
  constexpr const char* kKeys =
      "code severity certain message source stated cases workarounds framework versions cudnn cuda gpus "
      "unless warn line with text without op statuses last_resort";
  std::vector<KnownCause> causes;
  for (const KnowledgeRow& row : knowledge_rows(file, section, kKeys)) causes.push_back(read_cause(row));
  return causes;
}

}  // namespace

const KnownCauses& known_causes() {
  static const KnownCauses causes{read_causes("messages", "machine"),  read_causes("messages", "programs"),
                                  read_causes("messages", "settings"), read_causes("messages", "variables"),
                                  read_causes("messages", "harmless"), read_causes("messages", "leads"),
                                  read_causes("releases", "releases")};
  return causes;
}

Finding worded(std::string_view name, const Blanks& blanks, const Strings& evidence,
               std::optional<bool> known) {
  const KnowledgeRow row(knowledge_section("findings", name),
                         {"code", "severity", "certain", "message", "evidence", "fix", "source"});
  Finding finding = read_finding(row);
  if (known) finding.confidence = certain_if(*known);
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  values.push_back(fmt::arg("probably", probably_unless(finding.confidence == Confidence::certain)));
  for (const auto& [blank, value] : blanks) values.push_back(fmt::arg(blank.c_str(), value));
  finding.message = fmt::vformat(finding.message, values);
  finding.fix = fmt::vformat(row.text("fix"), values);
  for (const std::string& line : row.texts("evidence"))
    finding.evidence.push_back(fmt::vformat(line, values));
  finding.evidence.insert(finding.evidence.end(), evidence.begin(), evidence.end());
  for (const std::string& topic : row.texts("source")) finding.add_source(source_for(topic.c_str()));
  return finding;
}

std::string excerpt_of(std::string_view line) {
  size_t end = 240;
  if (line.size() <= end) return std::string(line);
  while (end > 0 && (line[end] & 0xc0) == 0x80) --end;  // not inside a UTF-8 character
  return std::string(line.substr(0, end)) + "...";
}

}  // namespace dnnrepro
